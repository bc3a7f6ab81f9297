import type { Command } from '@oclif/core'
import { SagaCompensate } from './compensate.js'
import { SagaList } from './list.js'
import { SagaReplay } from './replay.js'
import { SagaRetry } from './retry.js'
import { SagaShow } from './show.js'

export const sagaCommands: Record<string, Command.Class> = {
  'saga:list': SagaList,
  'saga:show': SagaShow,
  'saga:retry': SagaRetry,
  'saga:compensate': SagaCompensate,
  'saga:replay': SagaReplay,
}
