import type { Options, ValidateFunction } from 'ajv';

const MAX_CACHED = 2000;
const compiled = new Map<string, ValidateFunction>();

/** Ajv reads patterns in Unicode mode, which refuses escapes such as `\-` that other languages allow. */
function regExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

/** Tool schemas often have keywords and formats of their own, which JSON Schema says to ignore. */
const OPTIONS: Options = {
  strict: false,
  validateFormats: false,
  addUsedSchema: false,
  logger: false,
  code: { regExp: Object.assign(regExp, { code: 'regExp' }) },
};

/** Ajv is loaded on first use, so that a job without tools does not wait for it. */
async function loadValidators() {
  const [{ Ajv }, { Ajv2020 }] = await Promise.all([import('ajv'), import('ajv/dist/2020.js')]);
  return { draft7: new Ajv(OPTIONS), latest: new Ajv2020(OPTIONS) };
}
let validators: ReturnType<typeof loadValidators> | undefined;

/** Compiles a tool's parameters. Throws if they are not a valid JSON Schema. */
export async function validatorOf(parameters: Record<string, unknown>): Promise<ValidateFunction> {
  const key = JSON.stringify(parameters);
  const known = compiled.get(key);
  if (known) return known;
  // Under `$async`, Ajv would return a promise, and so pass any arguments.
  const { $schema, $async: _, ...schema } = parameters;
  const { draft7, latest } = await (validators ??= loadValidators());
  const ajv = typeof $schema === 'string' && $schema.includes('/draft-0') ? draft7 : latest;
  const validate = ajv.compile(schema);
  // Every row may have tools of its own, and Ajv keeps all that it has compiled, so both caches are replaced when full.
  if (compiled.size >= MAX_CACHED) {
    compiled.clear();
    validators = undefined;
  }
  compiled.set(key, validate);
  return validate;
}
