import { Field, Float32, Int32, List, Schema, Struct, Utf8 } from 'apache-arrow';
import { UNIFIED_COLUMNS, MESSAGES } from './unified-columns.ts';

export { MESSAGES, UNIFIED_COLUMNS, unifiedSelect, type UnifiedColumn } from './unified-columns.ts';

const text = (name: string) => new Field(name, new Utf8(), true);
const ARROW_TYPES = {
  VARCHAR: new Utf8(),
  INTEGER: new Int32(),
  FLOAT: new Float32(),
  [MESSAGES]: new List(new Field('item', new Struct([text('role'), text('content')]), true)),
};

export const UNIFIED_SCHEMA = new Schema(
  UNIFIED_COLUMNS.map(({ name, type }) => new Field(name, ARROW_TYPES[type], true)),
);
