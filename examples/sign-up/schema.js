import { saga } from 'cqlform/saga'
import * as t from 'io-ts'

export const Applicant = t.type({ phone: t.string, login: t.string, email: t.string }, 'Applicant')

/** Once the phone is confirmed, the other steps run side by side. An account does not need its welcome email. */
export const signUp = saga('sign_up', {
  input: Applicant,
  steps: {
    sms: {},
    login: { after: ['sms'], result: t.type({ accountId: t.string }) },
    password: { after: ['sms'] },
    email: { after: ['sms'], optional: true, attempts: 2 },
  },
})
