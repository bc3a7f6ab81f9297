/** Errors of codecs and schema modules: each code with what it means and what to do. */
export const declarationCodes = {
  'module-failed':
    'A TypeScript or JavaScript module could not be imported: it has a syntax error, imports something that is missing, or throws. cqlform runs the module to read it, so keep it free of work that needs your application to be up.',
  'nothing-declared':
    'A schema module exports no table, cached method, saga or other declaration. Only what a module exports is part of the schema, and a codec counts only when a declaration uses it. Wrap a type that no table uses in `userType()`.',
  'invalid-declaration':
    'A declaration has a setting that does not exist, lacks one that it needs, or names a column that it does not have. Schema modules are not type-checked when they are loaded, so `tsc` may point at the same mistake.',
  'unstorable-codec':
    'A codec does not say how Cassandra should hold its values. `t.Int` and `t.bigint` fit several CQL types, so choose one, such as `cql.int`. Give a codec of your own a type with `cql.storedAs` or `cql.encodedAs`. A collection cannot hold `null` or `undefined`, and a user type needs at least one field.',
  'recursive-type':
    'A CQL type cannot contain itself, so `t.recursion` cannot be stored. Keep the items in a flat list and refer to them by id, or store the value as text with `cql.encodedAs`.',
  'unnamed-type':
    "A record or tagged union is stored as a user type, which needs a name. Pass one as the last argument, as in `t.type({ ... }, 'Address')`, or use `cql.named`.",
  'ambiguous-union':
    "A stored value must say which member of a union it is. Give every member a field with a literal of its own, as in `kind: t.literal('card')`. Unions with `null` or `undefined`, and unions whose members all have one native type, need no tag.",
  'type-name-clash':
    'Two codecs derive different types under one name. Names are compared in snake_case, so `OfferData` and `offerData` are the same. Rename one, or give it another stored name with `cql.named`.',
  'field-name-clash':
    'Two properties, columns or variants have one stored name, as `userId` and `user_id` do. Give one another name with `cql.field`.',
  'codec-too-deep': 'Codecs are nested more deeply than the limit that the message states. Flatten the type.',
  'type-not-migrated':
    'The live schema lacks a type or field that a codec needs, or holds it with another type. Applications never change the schema: run `cqlform apply` before the release that needs it.',
  'value-refused':
    'A value does not fit its codec, or would not come back equal, and was not stored. The message gives the path to it, but never the value, which may be private.',
  'value-unreadable':
    'Stored bytes do not make a value of the codec: a required field is null, a variant is unknown to this release, or a refinement fails. Make new fields optional, so that older values still read.',
  'undeclared-property':
    'An argument has a property that its codec does not declare. It would be left out of the key, so that two different calls could share one answer. Declare the property, or use `t.exact` or `t.strict` to say that it does not matter.',
} as const
