import { cpus, totalmem, type } from 'node:os';
import { formatBytes, formatCount, formatShare } from '../../core/format.ts';
import { table } from '../../core/storage/release/markdown.ts';
import type { Figures, Measurement } from './measure.ts';

export interface Result extends Measurement {
  scenario: string;
  tool: string;
  version: string;
}

export function machine(): string {
  return `${cpus().length} × ${cpus()[0]?.model}, ${formatBytes(totalmem())}, ${type()}, Node ${process.versions.node}`;
}

const decimal = (value: number, digits = 1): string => (Number.isFinite(value) ? value.toFixed(digits) : '');
const share = (value: number): string => (value > 0 || Object.is(value, 0) ? formatShare(value, 1) : '');

const COLUMNS: Record<string, (figures: Figures, colloquy: Figures | undefined) => string> = {
  'Conversations/min': (figures) => decimal(figures.conversationsAMinute, 0),
  'Colloquy ÷ tool': (figures, colloquy) => decimal((colloquy?.callsASecond ?? NaN) / figures.callsASecond, 2),
  'Calls/s': (figures) => decimal(figures.callsASecond),
  Busy: ({ busy }) => (busy ? share(busy) : ''),
  Rejected: ({ rejected }) => share(rejected),
  Repeated: ({ repeated }) => formatCount(repeated),
  'Prefix reuse': ({ prefixReuse }) => share(prefixReuse),
  'First call, s': (figures) => decimal(figures.firstCallSeconds),
  'Machine load': ({ machineLoad }) => share(machineLoad),
};

export function resultsTable(results: Result[]): string {
  const rows = results.map(({ scenario, tool, version, figures, trouble }) => {
    const colloquy = results.find((other) => other.scenario === scenario && other.tool === 'colloquy')?.figures;
    const cells = Object.values(COLUMNS).map((cell) => (figures ? cell(figures, colloquy) : ''));
    return [scenario, `${tool} ${version}`, ...cells, trouble ?? ''];
  });
  return table(['Scenario', 'Tool', ...Object.keys(COLUMNS), 'Trouble'], rows);
}
