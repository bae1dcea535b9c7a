import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { licenseFrontMatter } from '../../../../core/generate/release/license.ts';

describe("the licence in a card's front matter", () => {
  it('is the id of any licence that the Hub knows', () => {
    assert.deepEqual(licenseFrontMatter({ license: 'GPL-3.0' }), { license: 'gpl-3.0' });
  });

  it('is "other", with a name that the Hub accepts, for a custom one', () => {
    assert.deepEqual(licenseFrontMatter({ license: 'Acme Terms (2.1)' }), {
      license: 'other',
      license_name: 'acme-terms-2.1',
      license_link: 'LICENSE',
    });
  });
});
