import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { hasPersonalData } from '../../../../core/generate/quality/personal-data.ts';

describe('finding personal data', () => {
  it('finds email addresses, phone numbers and card numbers as people write them', () => {
    for (const text of [
      'write to t.marsh+shop@example.co.uk, please',
      '邮箱是li88@example.cn。',
      'It is (415) 555-0132.',
      '415-555-0132',
      '415 555 0132 is mine',
      '+1 415 555 0132',
      'Meine Nummer: +49 (0)30 23125000',
      'on 020 7946 0123 after six',
      '06 39 98 12 34',
      'call me at 4155550132',
      '我的手机号是13800138000',
      'card 4111 1111 1111 1111 12/29',
      '5555555555554444',
      '3782-822463-10005',
    ]) {
      assert.equal(hasPersonalData(text), true, text);
    }
  });

  it('passes over other numbers and addresses', () => {
    for (const text of [
      'Write to support@example.com or call 1-800-555-0199.',
      'git clone git@example.com:team/repo.git, then ssh pi@garden.local',
      'logo@2x.png and lodash@4.17.21',
      'postgres://app:secret@db.example.com/shop',
      'Order 4111111111111112 left on 2026-03-14 at 09.30.',
      'Order number 415-555-0132',
      'ISBN 978-0-306-40615-7',
      'The host is 192.168.100.200, and pi is 3.1415926535897932.',
      'It rose by +1 250 000, to 12 400 000 000.',
      'Between 1914-1918 1939-1945',
      'id 550e8400-4155-4111-8111-446655440000 at 1767225600000',
      'on 01-02-2026 10 came',
    ]) {
      assert.equal(hasPersonalData(text), false, text);
    }
  });
});
