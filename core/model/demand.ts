/** How many open conversations one worker could keep busy. The run keeps as many open as all its workers ask for. */
export interface Demand {
  worker: string;
  conversations: number;
  /** When the worker said so, in epoch milliseconds. */
  at: number;
}
