import { fieldsOf, listOf, parseFields, textOf, type Fields } from './json-fields.ts';
import { textsIn, type RequestBody } from './request-format.ts';

/** No server needs more to say what is wrong. Longer messages are echoes of the request. */
const MAX_MESSAGE_CHARS = 100_000;

/** The fields of an error in which a server speaks for itself. Others, such as `input`, may repeat the request. */
export interface ServerError {
  status: number;
  /** The error's `code` first, and then the other fields that name it. */
  codes: string[];
  message: string;
  /** The field of the request that the error is about. */
  param: string;
}

/** `body` is empty if `text` is not JSON. */
export function readServerError(httpStatus: number, body: Fields, text: string): ServerError {
  const outer = errorIn(body);
  const metadata = fieldsOf(outer.metadata);
  // OpenRouter passes on the provider's own error, as text or as an object.
  const raw = textOf(metadata.raw);
  const inner = errorIn(raw === undefined ? fieldsOf(metadata.raw) : (parseFields(raw) ?? { message: raw }));
  const codes = [outer.code, outer.type, outer.status, inner.code, inner.type, metadata.reason, metadata.error_type]
    .filter((code) => typeof code === 'string' || typeof code === 'number')
    .map(String);
  if (Array.isArray(metadata.reasons)) codes.push('reasons');
  const message = [messageIn(outer), messageIn(inner)].filter(Boolean).join(': ');
  // An error inside a 200 has its real status as its code.
  const statusAsCode = httpStatus === 200 ? codes.find((code) => /^[45]\d\d$/.test(code)) : undefined;
  return {
    status: statusAsCode ? Number(statusAsCode) : httpStatus,
    codes,
    message: (message || text).slice(0, MAX_MESSAGE_CHARS),
    param: textOf(inner.param) ?? textOf(outer.param) ?? '',
  };
}

function errorIn(body: Fields): Fields {
  return typeof body.error === 'object' && body.error !== null ? fieldsOf(body.error) : body;
}

function messageIn(error: Fields): string {
  // Servers built on FastAPI list what is invalid, each with its place in the request.
  const invalid = listOf(error.detail ?? fieldsOf(error.message).detail).map(
    ({ loc, msg }) => `${textsIn(loc).join('.')}: ${textOf(msg)}`,
  );
  return (
    textOf(error.message) ?? textOf(error.msg) ?? textOf(error.error) ?? textOf(error.detail) ?? invalid.join('; ')
  );
}

/** One of our request's fields, as it looks when a server prints the request as JSON or as a Python dictionary. */
const ECHOED_FIELD =
  /[{,]\s{0,20}\\{0,4}["'](response_format|json_schema|max_(completion_)?tokens|stream|stream_options|include_usage|type(?=\W{1,16}json_schema))\\{0,4}["']\s?:(\s?\\{0,4}["']json_schema)?/g;

/**
 * Returns a search of what the server said in its own words. A match that the request also holds is ignored, since it
 * may be an echo. If it was not one, the same error comes back for a probe, which holds no prompt, and is read then.
 */
export function searchOwnWords(error: ServerError, sent: RequestBody): (phrase: RegExp) => RegExpExecArray | undefined {
  const message = error.message.replace(ECHOED_FIELD, ' {');
  let ours: string | undefined;
  const isOurs = (words: string): boolean =>
    (ours ??= normalise(textsIn([sent.model, sent.messages, sent.tools]).join(' '))).includes(normalise(words));
  return (phrase) => {
    const checked = new Set<string>();
    for (const match of message.matchAll(new RegExp(phrase, 'gi'))) {
      if (!checked.has(match[0]) && !isOurs(match[0])) return match;
      checked.add(match[0]);
    }
    return phrase.exec(`${error.param} ${error.codes.join(' ')}`) ?? undefined;
  };
}

const normalise = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[^a-z\d]+/g, ' ')
    .trim();
