import { InputError } from '../errors.ts';

export const DEFAULT_ENDPOINT = 'default';

export type Environment = Record<string, string | undefined>;

export interface EndpointSettings {
  name: string;
  /** One for each replica. */
  urls: string[];
  key?: string;
}

/** Endpoints come from the worker's environment, never from a job, so no job can send a key elsewhere. */
export function endpointSettings(name: string, env: Environment): EndpointSettings {
  const named = `COLLOQUY_ENDPOINT_${name.toUpperCase().replaceAll('-', '_')}`;
  const isDefault = name === DEFAULT_ENDPOINT;
  const [urlVariable, keyVariable] = isDefault
    ? ['OPENAI_BASE_URL', 'OPENAI_API_KEY']
    : [`${named}_URL`, `${named}_KEY`];
  const key = env[keyVariable]?.trim() || undefined;
  const urls = urlsIn(env[urlVariable]);
  if (usesOpenAiFallback(name, env)) urls.push('https://api.openai.com/v1');
  if (urls.length === 0) {
    throw new InputError(
      `No ${isDefault ? 'endpoint' : `endpoint "${name}"`} is configured. Set ${urlVariable} (such as http://localhost:8000/v1) ` +
        `where the worker runs, and ${keyVariable} if the server needs a key.`,
    );
  }
  if (key && /[^\x21-\x7e]/.test(key)) {
    throw new InputError(`${keyVariable} has a space or a character that no key has. Set it to the key alone.`);
  }
  return { name, key, urls: urls.map((url) => baseUrl(url, urlVariable, keyVariable)) };
}

/** The host and port of each replica. They are safe to show, unlike a whole URL, which can hold a key. */
export function endpointHosts(name: string, env: Environment): string[] {
  return endpointSettings(name, env).urls.map((url) => new URL(url).host);
}

/** Whether calls would go to OpenAI only because a key is set and no URL is. */
export function usesOpenAiFallback(name: string, env: Environment): boolean {
  return name === DEFAULT_ENDPOINT && urlsIn(env.OPENAI_BASE_URL).length === 0 && Boolean(env.OPENAI_API_KEY?.trim());
}

function urlsIn(list = ''): string[] {
  return list
    .split(',')
    .map((url) => url.trim())
    .filter(Boolean);
}

function baseUrl(written: string, urlVariable: string, keyVariable: string): string {
  const url = URL.canParse(written) ? new URL(written) : undefined;
  // The value is not shown: a key pasted into the wrong variable would reach the workflow's history.
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    throw new InputError(
      `${urlVariable} is not a URL. Write it like http://localhost:8000/v1, with commas between replicas.`,
    );
  }
  if (url.username || url.password)
    throw new InputError(`${urlVariable} holds a password. Put the key in ${keyVariable}.`);
  url.pathname = url.pathname.replace(/(\/chat\/completions)?\/*$/, '');
  return url.href;
}
