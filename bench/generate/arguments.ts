import { InvalidArgumentError } from 'commander';

export function positive(value: string): number {
  if (Number(value) > 0) return Number(value);
  throw new InvalidArgumentError('Give a number above 0.');
}
