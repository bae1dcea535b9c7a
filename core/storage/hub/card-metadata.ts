// The Hub rejects a card whose language or licence it does not know, so a job is checked before anything is paid for.
import { iso6393 } from 'iso-639-3';
import { z } from 'zod';

/** Every value that the Hub accepts for `license`. */
const HUB_LICENSES = `
  afl-3.0 agpl-3.0 apache-2.0 apple-amlr apple-ascl artistic-2.0 bigcode-openrail-m bigscience-bloom-rail-1.0
  bigscience-openrail-m bsd bsd-2-clause bsd-3-clause bsd-3-clause-clear bsl-1.0 c-uda cc cc-by-4.0 cc-by-2.0 cc-by-2.5
  cc-by-3.0 cc-by-nc-4.0 cc-by-nc-2.0 cc-by-nc-3.0 cc-by-nc-nd-4.0 cc-by-nc-nd-3.0 cc-by-nc-sa-4.0 cc-by-nc-sa-2.0
  cc-by-nc-sa-3.0 cc-by-nd-4.0 cc-by-sa-4.0 cc-by-sa-3.0 cc0-1.0 cdla-permissive-2.0 cdla-permissive-1.0
  cdla-sharing-1.0 creativeml-openrail-m deepfloyd-if-license ecl-2.0 epl-1.0 epl-2.0 etalab-2.0 eupl-1.1 eupl-1.2
  fair-noncommercial-research-license gemma gfdl gpl gpl-3.0 gpl-2.0 grok2-community h-research intel-research isc lgpl
  lgpl-2.1 lgpl-3.0 lgpl-lr llama2 llama3 llama3.1 llama3.2 llama3.3 llama4 lppl-1.3c mit mpl-2.0 ms-pl ncsa odbl odc-by
  ofl-1.1 openmdw-1.1 openmdw-1.0 openrail openrail++ osl-3.0 other pddl postgresql unknown unlicense wtfpl zlib`
  .trim()
  .split(/\s+/);

/** Real licences that the Hub does not list, and whose names are close enough to a listed one to look like typos. */
const LOOK_ALIKES =
  /^(cc-by(-nc)?(-sa|-nd)?-(1\.0|2\.0|2\.5|3\.0)|mit-0|0bsd|bsd-[14]-clause|busl-1\.1|(apache|mpl)-1\.[01]|lgpl-2\.0|o-uda)$/;

const withoutPunctuation = (name: string): string => name.toLowerCase().replace(/[^a-z0-9+]/g, '');

/** The Hub's id for a licence, however it is capitalised or punctuated: `CC BY 4.0` gives `cc-by-4.0`. */
export function hubLicense(name: string): string | undefined {
  return HUB_LICENSES.find((id) => withoutPunctuation(id) === withoutPunctuation(name));
}

/** Whether one character added, dropped or replaced, or two neighbours swapped, turns `a` into `b`. */
function isOneEditApart(a: string, b: string): boolean {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const sameAfter = (inA: number, inB: number): boolean => a.slice(at + inA) === b.slice(at + inB);
  const isSwap = a[at] === b[at + 1] && a[at + 1] === b[at] && sameAfter(2, 2);
  return isSwap || sameAfter(1, 1) || sameAfter(1, 0) || sameAfter(0, 1);
}

/** The id that an unknown name was probably meant to be: one with a slip of the keyboard, or without its version. */
function intendedLicense(name: string): string | undefined {
  if (hubLicense(name) || LOOK_ALIKES.test(name.toLowerCase())) return undefined;
  const typed = withoutPunctuation(name.replace(/\b(licen[cs]e|version|v(?=\d))/gi, ''));
  if (typed.length < 3) return undefined;
  const ids = HUB_LICENSES.map((id) => ({ id, plain: withoutPunctuation(id) }));
  const unfinished = ids.find(({ plain }) => plain.startsWith(typed) && /^\d*$/.test(plain.slice(typed.length)));
  return (unfinished ?? ids.find(({ plain }) => isOneEditApart(typed, plain)))?.id;
}

/** One of the Hub's licence ids, or the name of a custom licence. A near miss of an id is refused as a typo. */
export const licenseId = z
  .string()
  .trim()
  .min(1)
  .superRefine((name, context) => {
    const intended = intendedLicense(name);
    if (!intended) return;
    context.addIssue(
      `"${name}" is not a licence that the Hugging Face Hub knows. Did you mean "${intended}"? For a licence of your own, use its full name and set release.licenseFile`,
    );
  });

function isHubLanguage(code: string): boolean {
  if (code === 'code' || code === 'multilingual') return true;
  return iso6393.some((language) => [language.iso6391, language.iso6392B, language.iso6393].includes(code));
}

/** A value for a card's `language`. The Hub takes no region or script there, so `pt-BR` becomes `pt`. */
export const languageCode = z
  .string()
  .trim()
  .transform((tag, context) => {
    const code = /^([a-z]+)(?:[-_][a-z0-9]{2,8})*$/.exec(tag.toLowerCase())?.[1];
    if (code && isHubLanguage(code)) return code;
    const named = iso6393.find(({ name }) => name.toLowerCase() === tag.toLowerCase());
    context.addIssue(
      `"${tag}" is not a language code that the Hugging Face Hub accepts. Use an ISO 639 code such as "${named?.iso6391 ?? named?.iso6393 ?? 'en'}", or "multilingual"`,
    );
    return z.NEVER;
  });
