/** How many conversations a worker could keep busy when it took a turn. The run's window follows the sum. */
export interface Demand {
  worker: string;
  conversations: number;
  at: number;
}
