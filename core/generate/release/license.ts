import { hubLicense } from '../../storage/hub/card-metadata.ts';
import type { Job } from '../job/schema.ts';

/** Where the full terms are, for the licences that datasets use most. */
const TERMS: Record<string, string> = {
  'openmdw-1.1': 'https://openmdw.ai/license/',
  'openmdw-1.0': 'https://spdx.org/licenses/OpenMDW-1.0.html',
  'apache-2.0': 'https://spdx.org/licenses/Apache-2.0.html',
  mit: 'https://spdx.org/licenses/MIT.html',
  'cc0-1.0': 'https://spdx.org/licenses/CC0-1.0.html',
  'cc-by-4.0': 'https://spdx.org/licenses/CC-BY-4.0.html',
  'cc-by-sa-4.0': 'https://spdx.org/licenses/CC-BY-SA-4.0.html',
  'cc-by-nc-4.0': 'https://spdx.org/licenses/CC-BY-NC-4.0.html',
  'cc-by-nc-sa-4.0': 'https://spdx.org/licenses/CC-BY-NC-SA-4.0.html',
  'odc-by': 'https://spdx.org/licenses/ODC-By-1.0.html',
  'cdla-permissive-2.0': 'https://spdx.org/licenses/CDLA-Permissive-2.0.html',
};

/** A licence that the Hub knows is published under its id. Any other is published as `other`, with its name. */
export function licenseFrontMatter({ license }: Job['release']): Record<string, string> {
  const id = hubLicense(license);
  if (id && id !== 'other') return { license: id };
  // The Hub allows only these characters in `license_name`.
  const name =
    license
      .toLowerCase()
      .match(/[a-z0-9.]+/g)
      ?.join('-') ?? 'custom';
  return { license: 'other', license_name: name, license_link: 'LICENSE' };
}

/** The `LICENSE` of a release whose job gives no `licenseFile`. */
export function licenseNotice({ license }: Job['release']): string {
  const url = TERMS[hubLicense(license) ?? ''];
  return [
    `The generated text in this dataset is released under this licence: ${license}`,
    ...(url ? [`Its terms are at ${url}`] : []),
    'It grants no rights in the datasets that the prompts and personas came from.\n',
  ].join('\n\n');
}
