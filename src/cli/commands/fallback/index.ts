import type { Command } from '@oclif/core'
import { FallbackEvict } from './evict.js'
import { FallbackInvalidate } from './invalidate.js'
import { FallbackList } from './list.js'
import { FallbackMode } from './mode.js'
import { FallbackShow } from './show.js'

export const fallbackCommands: Record<string, Command.Class> = {
  'fallback:list': FallbackList,
  'fallback:show': FallbackShow,
  'fallback:evict': FallbackEvict,
  'fallback:invalidate': FallbackInvalidate,
  'fallback:mode': FallbackMode,
}
