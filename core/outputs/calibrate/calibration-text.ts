import { counted, formatCount, formatShare, formatUsd } from '../../format.ts';
import type { Calibration, Spent } from './calibrate.ts';
import type { Finding, Share } from './figures.ts';

const FINDINGS: Record<Finding, string> = {
  better_than_chance: 'The judge agrees with people more often than chance, which is 50%.',
  no_better_than_chance: 'On this sample the judge is no better than chance, so nothing shows that it can be trusted.',
  worse_than_chance: 'The judge is worse than chance: it tends to pick the reply that people rejected.',
  prefers_first: 'It has a position bias: it favours the reply that is shown first.',
  prefers_second: 'It has a position bias: it favours the reply that is shown second.',
  prefers_longer: 'It has a length bias: it picks the longer reply more often than people do.',
};

export function calibrationText(calibration: Calibration): string {
  const { model, hosts, sources, decided, agreement, flips, ties, longerWins, findings, failures, spent } = calibration;
  const { range } = agreement;
  const agrees = range
    ? `${shareText(agreement)} of the decided pairs, 95% range ${formatShare(range.low, 1)} to ${formatShare(range.high, 1)}`
    : 'none, because the judge decided no pair';
  return [
    `Judge: ${model} at ${hosts.join(', ')}`,
    'People chose the winners in:',
    ...sources.map(({ name, url, pairs }) => `  ${name}, ${counted(pairs, 'pair')}: ${url}`),
    '',
    `Agreement with people:       ${agrees}`,
    `Same winner in both orders:  ${shareText(decided)}`,
    `Order flips the verdict:     ${shareText(flips)}`,
    `Tie in either order:         ${shareText(ties)}`,
    `Longer reply wins:           ${shareText(longerWins.judge)} for the judge, ${shareText(longerWins.people)} for people`,
    '',
    ...findings.map((finding) => FINDINGS[finding]),
    ...[...Map.groupBy(failures, ({ kind }) => kind).values()].map(
      (alike) =>
        `${counted(alike.length, 'pair')} could not be judged, and no figure includes them: ${alike[0]?.cause}`,
    ),
    `Spent ${spentText(spent.now)} now, and ${spentText(spent.inAll)} on this sample over all runs.`,
    `The judge's answers: ${calibration.path}`,
  ].join('\n');
}

function shareText({ count, of }: Share): string {
  return of === 0 ? 'n/a' : `${formatShare(count, of)} (${formatCount(count)} of ${formatCount(of)})`;
}

function spentText({ calls, tokens, usd, estimated }: Spent): string {
  const price = usd === undefined ? '' : `, ${formatUsd(usd)}`;
  return `${counted(calls, 'call')} (${estimated ? 'about ' : ''}${counted(tokens, 'token')}${price})`;
}
