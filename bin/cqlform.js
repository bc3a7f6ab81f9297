#!/usr/bin/env node
// This folder is CommonJS, which Node starts sooner than a module.
require('../dist/cli/launch.cjs')
