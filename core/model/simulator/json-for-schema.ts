import { fieldsOf, listOf } from '../json-fields.ts';
import { pick, prose, type Random } from './prose.ts';

/** An invented value for a JSON schema. It honours types, `enum`, `const` and bounds, but not patterns or `$ref`. */
export function jsonFor(schema: unknown, random: Random): unknown {
  const { type, properties, items, minimum = 1, maximum, anyOf, oneOf, ...rest } = fieldsOf(schema);
  const [alternative] = listOf(anyOf ?? oneOf);
  if (alternative) return jsonFor(alternative, random);
  if ('const' in rest) return rest.const;
  if (Array.isArray(rest.enum)) {
    // Numbers to choose from are usually scores, and most conversations should pass a judge.
    const isScore = rest.enum.every(Number.isInteger) && random() < 0.9;
    return pick<unknown>(isScore ? rest.enum.slice(-2) : rest.enum, random);
  }
  switch (Array.isArray(type) ? type[0] : type) {
    case 'string':
      return prose(0, random).slice(0, Number(rest.maxLength ?? Infinity));
    case 'integer':
    case 'number':
      return Math.min(Number(minimum) + Math.floor(100 * random()), Number(maximum ?? Infinity));
    case 'boolean':
      return random() < 0.5;
    case 'array':
      return Array.from({ length: Number(rest.minItems ?? 1) }, () => jsonFor(items, random));
    default:
      return Object.fromEntries(
        Object.entries(fieldsOf(properties)).map(([name, one]) => [name, jsonFor(one, random)]),
      );
  }
}
