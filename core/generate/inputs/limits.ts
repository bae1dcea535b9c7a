/** An id becomes part of a workflow id, whose length Temporal limits. */
export const MAX_ID_BYTES = 200;
/** A row travels in one Temporal payload. */
export const MAX_ROW_BYTES = 500_000;
