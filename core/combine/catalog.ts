import { InputError } from '../errors.ts';
import { arenaHardAuto } from './declarations/arena-hard.ts';
import { arenaPref100k, arenaPref140k, arenaPref55k, chatbotArena33k, searchArena24k } from './declarations/arena.ts';
import { ayaDataset } from './declarations/aya.ts';
import { collectiveCognition } from './declarations/collective-cognition.ts';
import { dices } from './declarations/dices.ts';
import { dolly15k } from './declarations/dolly.ts';
import { hc3 } from './declarations/hc3.ts';
import { helpsteer, helpsteer2, helpsteer3 } from './declarations/helpsteer.ts';
import { hhRlhf } from './declarations/hh-rlhf.ts';
import { lmsysChat1m } from './declarations/lmsys-chat.ts';
import { nectar } from './declarations/nectar.ts';
import { noRobots } from './declarations/no-robots.ts';
import { oasst1, oasst2 } from './declarations/oasst.ts';
import { prismAlignment } from './declarations/prism.ts';
import { sharechat } from './declarations/sharechat.ts';
import { sharegpt52k } from './declarations/sharegpt.ts';
import { sharelm } from './declarations/sharelm.ts';
import { shp, shp2 } from './declarations/shp.ts';
import { studychat } from './declarations/studychat.ts';
import { ultrafeedback } from './declarations/ultrafeedback.ts';
import { wildchat, wildchat1m } from './declarations/wildchat.ts';
import type { Source } from './schema/source.ts';

const DECLARED = [
  lmsysChat1m,
  sharegpt52k,
  sharechat,
  collectiveCognition,
  sharelm,
  studychat,
  wildchat,
  wildchat1m,
  chatbotArena33k,
  arenaPref55k,
  arenaPref100k,
  arenaPref140k,
  searchArena24k,
  oasst1,
  oasst2,
  hhRlhf,
  prismAlignment,
  dices,
  ultrafeedback,
  nectar,
  helpsteer,
  helpsteer2,
  helpsteer3,
  shp,
  shp2,
  dolly15k,
  noRobots,
  ayaDataset,
  hc3,
  arenaHardAuto,
];

/** A source, and what may be done with it once the limits of the sources it contains are counted. */
export interface CatalogEntry extends Source {
  url: string;
  commercial: boolean;
  redistributable: boolean;
}

function allows(source: Source, use: 'commercial' | 'redistributable'): boolean {
  const contained = DECLARED.filter(({ name }) => source.terms.contains?.includes(name));
  return source.terms[use] && contained.every((other) => allows(other, use));
}

export const CATALOG: readonly CatalogEntry[] = DECLARED.map((source) => ({
  ...source,
  url: `https://${source.host === 'github' ? 'github.com' : 'huggingface.co/datasets'}/${source.repo}`,
  commercial: allows(source, 'commercial'),
  redistributable: allows(source, 'redistributable'),
}));

export function sourceNamed(name: string): CatalogEntry {
  const source = CATALOG.find((entry) => entry.name === name);
  if (source) return source;
  throw new InputError(`There is no source "${name}". Choose from: ${CATALOG.map((entry) => entry.name).join(', ')}.`);
}
