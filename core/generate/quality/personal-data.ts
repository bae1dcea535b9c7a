const EMAIL_DOMAIN = /@[\p{L}\d-]{1,63}(?:\.[\p{L}\d-]{1,63}){0,5}\.(\p{L}{2,24})(?![\p{L}\d(]|:[\w~/])/gu;
const MAILBOX = /[\p{L}\d._%+-]+$/u;
/** Mailboxes of a team or a program, and the placeholders that examples use. */
const NOT_A_PERSON =
  /^(?:support|help(?:desk)?|info|contact|sales|hello|billing|admin|root|git|team|office|service|privacy|security|orders?|returns|no-?reply|(?:your|my|some|other|an)?[._-]?(?:user|user_?name|name|e?mail|address)\d?|you|me|someone|example|test\d?|foo|sender|recipient|first\.?last|firstname\.?lastname)$/i;
const FILE_EXTENSION = /^(?:png|jpe?g|gif|svg|webp|js|css|json|service)$/i;

/** Seven or more digits, with the separators that people put in a phone or card number. */
const NUMBER = /\d(?:[ ().\u00a0-]{0,2}\d){6,}/g;
const PHONE_WORD =
  /(?:phone|\btel\b|\bcall\b|\bmobile|\bcell\b|whatsapp|tel[eé]fono|telefon|téléphone|телефон|电话|電話|手机|携帯|전화)[^\d\n]{0,20}$/i;
/** Area code, exchange and line in North America, or a trunk prefix of 0 and groups of digits elsewhere. */
const NATIONAL_PHONE =
  /^(?:1[ .-]?\(?)?[2-9]\d\d(?:\) ?\d{3}[ .-]?|([ .-])\d{3}\1)\d{4}$|^0[1-9]\d{0,3}(?:\)? ?[ -]\d{2,8}){1,4}$/;
const TOLL_FREE = /^(?:1?8(?:00|33|44|55|66|77|88)\d{7}$|0800)/;
const CARD_ISSUER = /^(?:4|5[1-5]|2[2-7]|3[4-8]|6[025])/;
const CARD_AT_START = /^(?:\d{4}([ -]?)\d{4}\1\d{4}\1\d{4}|3\d{3}([ -]?)\d{6}\2\d{4,5})(?!\d)/;

/** Whether a text holds a person's email address, a phone number or a payment card number. */
export function hasPersonalData(text: string): boolean {
  if (text.includes('@') && text.matchAll(EMAIL_DOMAIN).some((domain) => isEmail(text, domain))) return true;
  return text.search(NUMBER) >= 0 && text.matchAll(NUMBER).some((number) => isPhoneOrCard(text, number));
}

function isEmail(text: string, { index, 1: ending = '' }: RegExpExecArray): boolean {
  const before = text.slice(Math.max(0, index - 64), index);
  const mailbox = MAILBOX.exec(before)?.[0];
  if (!mailbox || NOT_A_PERSON.test(mailbox) || FILE_EXTENSION.test(ending)) return false;
  // In a URL or after ssh, this is a login and a host.
  return !/(?:\/|\/\/\S*:|\b(?:ssh|scp|sftp) )$/.test(before.slice(0, -mailbox.length));
}

function isPhoneOrCard(text: string, { index, 0: number }: RegExpExecArray): boolean {
  const before = text.slice(Math.max(0, index - 40), index);
  // Digits that continue a word, a path or a decimal belong to an id or an amount.
  if (/(?:[a-z_/#$€£=]|\w[.-]|\d,)$/i.test(before) || /[a-z_]/i.test(text[index + number.length] ?? '')) return false;
  const card = CARD_AT_START.exec(number)?.[0].replace(/\D/g, '');
  if (card && CARD_ISSUER.test(card) && passesLuhnCheck(card)) return true;

  const digits = number.replace(/\D/g, '');
  if (digits.length > 15 || TOLL_FREE.test(digits)) return false;
  if (/(?:^|[^\w)+])\+$/.test(before)) return digits.length >= 10 && !/^\d+\.\d+$/.test(number);
  if (digits.length >= 10 && digits.length <= 12 && NATIONAL_PHONE.test(number)) {
    return (
      !/^\d\d-\d\d-\d{4}/.test(number) &&
      !/(?:isbn|order|invoice|tracking|serial|part|ref\w*)\W[^\d\n]{0,12}$/i.test(before)
    );
  }
  return digits.length >= 9 && PHONE_WORD.test(before) && !/^\d{4}-\d\d-\d\d/.test(number);
}

/** The checksum that every payment card's number satisfies. */
function passesLuhnCheck(digits: string): boolean {
  const values = Array.from(digits, Number).toReversed();
  const doubled = values.map((value, at) => (at % 2 === 0 ? value : value * 2 - (value > 4 ? 9 : 0)));
  return doubled.reduce((sum, value) => sum + value) % 10 === 0;
}
