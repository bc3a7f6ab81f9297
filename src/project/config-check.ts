import { isLeft } from 'fp-ts/lib/Either.js'
import * as t from 'io-ts'
import { type Diagnostic, throwIfAny } from '../base/diagnostic.js'
import { didYouMean } from '../base/suggest.js'
import type { Config, ConfigSection, TlsConfig } from './config.js'

type Codecs<Shape> = Record<keyof Shape, t.Mixed>

// Each codec's name completes "must be ...".
const text = t.refinement(t.string, (value) => value.trim() !== '', 'a string that is not empty')
const texts = t.array(text, 'a list of strings')
const oneOrMore = t.union([text, texts], 'a string or a list of strings')
const scalars = t.record(t.string, t.union([t.string, t.number]), 'an object of strings and numbers')
const duration = t.union([text, t.number], "a duration, such as '30s'")

const tls: Codecs<TlsConfig> = {
  ca: text,
  cert: text,
  key: text,
  serverName: text,
  verify: t.keyof({ full: null, chain: null, none: null }, "'full', 'chain' or 'none'"),
}

const section: Codecs<ConfigSection> = {
  schema: oneOrMore,
  keyspace: text,
  variables: scalars,
  replication: t.union([scalars, t.record(t.string, scalars)], "like { class: 'NetworkTopologyStrategy', east: 3 }"),
  project: text,
  ignore: texts,
  scripts: text,
  hosts: oneOrMore,
  datacenter: text,
  clusterName: text,
  username: text,
  passwordEnv: text,
  passwordFile: text,
  tls: t.union([t.boolean, t.UnknownRecord], 'true, false or an object'),
  driver: t.record(t.string, t.unknown, "an object of cassandra-driver's options"),
  coordinator: text,
  lockTimeout: duration,
  statementTimeout: duration,
  buildTimeout: duration,
}

const SECRETS = new Map([
  ['password', 'Set CQLFORM_PASSWORD, name another variable with passwordEnv, or use passwordFile.'],
  ['passphrase', 'Set CQLFORM_TLS_PASSPHRASE.'],
])

/** Reports every mistake at once. No message holds a value, since a misplaced one may be a secret. */
export function checkConfig(config: unknown, file: string): Config {
  const errors: Diagnostic[] = []
  const complain = (message: string, fix?: string): void => {
    errors.push({ code: 'invalid-config', message: `${file}: ${message}`, fix })
  }
  const check = (value: unknown, codecs: Record<string, t.Mixed>, path: string): void => {
    if (!t.UnknownRecord.is(value)) return complain(`${path.slice(0, -1)} must be an object.`)
    for (const [key, each] of Object.entries(value)) {
      const codec = Object.hasOwn(codecs, key) ? codecs[key] : undefined
      if (SECRETS.has(key)) complain(`${path}${key} is a secret, which a config may not hold.`, SECRETS.get(key))
      else if (!codec) complain(`there is no setting ${path}${key}.`, didYouMean(key, Object.keys(codecs)))
      else if (each === undefined) continue
      else if (isLeft(codec.decode(each))) complain(`${path}${key} must be ${codec.name}.`)
      else if (key === 'tls' && typeof each === 'object') check(each, tls, `${path}tls.`)
      else if (key === 'environments') {
        for (const [name, inner] of Object.entries(each as object)) check(inner, section, `environments.${name}.`)
      }
    }
  }
  const environments = t.record(t.string, t.unknown, 'an object with a section for each name')
  if (t.UnknownRecord.is(config)) check(config, { ...section, environments }, '')
  else complain('its default export is not a config.', 'Write: export default defineConfig({ schema: ... })')
  throwIfAny(errors)
  return config as Config
}
