/** Gives numbers in [0, 1). */
export type Random = () => number;

const list = (text: string): string[] => text.split(/\s*\|\s*/);

const WORDS: Record<string, string[]> = {
  thing: list(`budget | schedule | first draft | checklist | outline | estimate | routine | layout | recipe | contract |
    sample | route | backlog | summary | timeline | prototype | inventory | lesson plan | survey | agenda | forecast |
    floor plan | proposal | reading list | test run | invoice | journal | sketch | template | workshop | garden bed |
    playlist | itinerary | spreadsheet | manual | portfolio | rehearsal | shortlist | diagram | newsletter | archive |
    toolkit | menu | policy | storyboard | warranty | training log | cover letter | experiment | handover`),
  kind: list(`simple | rough | careful | weekly | shared | modest | realistic | short | flexible | written | cheaper |
    steady | detailed | seasonal | familiar | temporary | balanced | smaller | honest | practical | local | tidy |
    ambitious | quiet | reliable | early | unusual | portable | formal | generous | lean | patient | durable | visible`),
  act: list(`review | simplify | compare | trim | test | measure | rewrite | share | split | postpone | label | check |
    sketch out | rank | update | rehearse | document | rebuild | price | shorten | expand | sort | revisit | question |
    combine | track | adjust | photograph | print | discuss | annotate | protect | replace | finish | reorder`),
  who: list(`a beginner | your team | a neighbour | most people | the client | a good teacher | a small business |
    your family | a volunteer | the reader | an editor | a colleague | the committee | a newcomer | the supplier |
    a student | your future self | the audience | a specialist | the landlord | a close friend | the organiser`),
  when: list(`before you start | once a week | after the first attempt | at the end of the month | when time is short |
    early in the day | as soon as costs rise | before anything is signed | while it is still fresh | in the quiet season |
    after a short break | if the plan slips | during the second round | whenever the goal changes | by the weekend`),
  gain: list(`saves time | keeps costs down | exposes weak spots | builds confidence | prevents rework | leaves room for error |
    makes progress visible | settles arguments | reduces waste | sharpens the goal | spreads the effort | lowers the risk |
    invites useful feedback | keeps everyone informed | frees up attention | avoids surprises | pays off quickly`),
  risk: list(`hidden fees | vague goals | missed deadlines | stale figures | too many options | poor lighting | fatigue |
    mixed messages | rushed decisions | duplicate work | bad weather | loose ends | wishful thinking | scope creep`),
  unit: list('days | weeks | minutes | hours | sessions | months | evenings | rounds'),
  count: Array.from({ length: 58 }, (_, index) => String(index + 2)),
};

/** Each pattern becomes a row of slots, and each slot a list to draw from. */
const patterns = (text: string): string[][][] =>
  list(text).map((pattern) => pattern.split(/[{}]/).map((part) => WORDS[part] ?? [part]));

const STATEMENTS = patterns(`It helps to {act} the {kind} {thing} {when}, because that {gain}. |
  Ask {who} to {act} your {thing}, and allow about {count} {unit} for it. |
  The {kind} {thing} usually {gain}, though it will not save you from {risk}. |
  If {risk} should get in the way, {act} the {thing} and then {act} the {thing}. |
  For {who}, the {thing} matters more than the {kind} {thing}. |
  Try to {act} one {kind} {thing} {when}. | Watch for {risk}, especially {when}. |
  After {count} {unit}, {act} what you have and show it to {who}. |
  Many guides tell you to {act} the {thing} first, but the {kind} {thing} {gain} too. |
  You could also {act} the {thing} with {who}, which {gain} and {gain}. |
  Keep the {thing} {kind} and the {thing} {kind}. |
  There is no need to {act} every {thing}; {count} {unit} of {kind} work is often enough. |
  The usual trouble is {risk}, so {act} the {kind} {thing} {when}. |
  Think of the {thing} as something that {who} can {act} {when}.`);
const HEADINGS = patterns(`**How to {act} the {thing}** | **The {kind} {thing}** | **Dealing with {risk}**`);
const FOLLOW_UPS = patterns(`How would I {act} the {thing} if I only have {count} {unit}? |
  That seems like a lot. Is there a more {kind} way to {act} the {thing}? |
  I tried that with {who} and ran into {risk}. What now? | Shorter please, just the {kind} {thing}. |
  Not convinced. Why {act} the {thing} {when}? | ok, and what about {risk}? I have {count} {unit} at most. |
  Can you give me an example of the {kind} {thing} for {who}?`);
const CLOSINGS = patterns(`Thanks, I'll {act} the {thing} {when}. | Got it. The {kind} {thing} it is. |
  Fine, that will do for the next {count} {unit}. | Not quite what I hoped for, but I can {act} the {thing} myself.`);

export function pick<T>(choices: T[], random: Random): T {
  return choices[Math.floor(random() * choices.length)] as T;
}

function sentence(from: string[][][], random: Random): string {
  let text = '';
  for (const slot of pick(from, random)) text += slot.length === 1 ? slot[0] : pick(slot, random);
  return text;
}

/** Invented advice in paragraphs, at most a sentence longer than `bytes`. */
export function prose(bytes: number, random: Random): string {
  let text = sentence(STATEMENTS, random);
  while (text.length < bytes) {
    const draw = random();
    if (draw < 0.08) text += `\n\n${sentence(HEADINGS, random)}`;
    text += `${draw < 0.25 ? '\n\n' : ' '}${sentence(STATEMENTS, random)}`;
  }
  return text;
}

/** A message ends in a number, because one that happened to repeat an earlier one would rightly be rejected. */
export function personaMessage(done: boolean, number: number, random: Random): string {
  return done ? sentence(CLOSINGS, random) : `${sentence(FOLLOW_UPS, random)} (${number})`;
}
