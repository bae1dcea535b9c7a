import { iso6393 } from 'iso-639-3';
import { textList } from '../../storage/tables/sql.ts';

/** Detectors' spellings, and individual languages filed under their macrolanguage, which ISO's table leaves out. */
const OTHER_LABELS = {
  ar: 'arb ary arz ars acq ajp apc',
  fa: 'pes farsi',
  he: 'iw',
  ku: 'ckb',
  mg: 'plt',
  ms: 'zsm',
  nb: 'bokmal',
  ne: 'npi',
  nn: 'nynorsk',
  ps: 'pbt',
  sl: 'slovene',
  sq: 'als',
  st: 'sotho',
  sw: 'swh',
  zh: 'cmn',
};

function labels(): Map<string, string> {
  const codes = new Map<string, string>();
  const common = new Intl.DisplayNames('en', { type: 'language' });
  const coded = iso6393.flatMap(({ iso6391: code, ...names }) => (code ? [{ code, ...names }] : []));
  for (const { code } of coded) codes.set((common.of(code) ?? code).toLowerCase(), code);
  // ISO's own names come second and win: Unicode's data gives Twi the name of Akan, and Serbo-Croatian that of Serbian.
  for (const { code, name, iso6393: long, iso6392B } of coded) {
    for (const label of [code, long, iso6392B ?? long, name.replace(/ \(.*/, '')]) codes.set(label.toLowerCase(), code);
  }
  for (const [code, others] of Object.entries(OTHER_LABELS))
    for (const label of others.split(' ')) codes.set(label, code);
  return codes;
}

const CODES = labels();

/** Defines `language_code(label)`. The cast to an enum is a hash look-up that, unlike a join, keeps the rows' order. */
export const LANGUAGE_SQL = `
  CREATE TYPE language_label AS ENUM (SELECT unnest(${textList([...CODES.keys()])}));
  CREATE MACRO language_code(label) AS substr('${[...CODES.values()].join('')}',
    2 * enum_code(try_cast(regexp_replace(lower(trim(label)), '^([a-z]{2,3})[-_].*', '\\1') AS language_label))::INTEGER + 1, 2)`;
