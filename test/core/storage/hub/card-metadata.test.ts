import assert from 'node:assert/strict';
import { hubLicense, languageCode, licenseId } from '../../../../core/storage/hub/card-metadata.ts';

describe('the metadata of a dataset card', () => {
  it('turns a language tag into a code that the Hub accepts', () => {
    const tags = ['en', 'pt-BR', 'zh_Hant_TW', 'DE', 'yue', 'ger', 'multilingual'];
    const codes = tags.map((tag) => languageCode.parse(tag));
    assert.deepEqual(codes, ['en', 'pt', 'zh', 'de', 'yue', 'ger', 'multilingual']);
  });

  it('refuses what is not a language code, and suggests one for a name', () => {
    for (const tag of ['jp', 'en, fr', '']) assert.equal(languageCode.safeParse(tag).success, false, tag);
    assert.match(languageCode.safeParse('Portuguese').error.issues[0].message, /such as "pt"/);
  });

  it("knows the Hub's licences, however they are typed", () => {
    const ids = ['GPL-3.0', 'CC BY-NC-ND 4.0', 'llama3.1', 'openrail++', 'Acme EULA'].map(hubLicense);
    assert.deepEqual(ids, ['gpl-3.0', 'cc-by-nc-nd-4.0', 'llama3.1', 'openrail++', undefined]);
  });

  it('catches a likely typo', () => {
    const typos = {
      'apahce-2.0': 'apache-2.0',
      apache2: 'apache-2.0',
      'Apache License, Version 2.0': 'apache-2.0',
      'cc-by-nc': 'cc-by-nc-4.0',
      mti: 'mit',
      cc0: 'cc0-1.0',
    };
    for (const [typed, id] of Object.entries(typos)) {
      assert.ok(licenseId.safeParse(typed).error?.issues[0].message.includes(`mean "${id}"`), typed);
    }
  });

  it('accepts a custom licence', () => {
    for (const name of ['Acme Research Licence', 'proprietary', 'MIT-0', 'cc-by-sa-2.0', 'other']) {
      assert.equal(licenseId.parse(name), name);
    }
  });
});
