/** The multiplier of Fibonacci hashing, which spreads hashes over the slots. */
const SPREAD = 0x9e3779b1;

/**
 * A set of 32-bit hashes that is emptied and filled again for each text. A new `Set` each time would be several times
 * slower. It uses open addressing with 0 for a free slot, so it ignores a hash's lowest bit.
 */
export class HashSet {
  private slots = new Int32Array(0);
  private shift = 0;

  /** Empties the set and makes room for `capacity` hashes. A small set is kept sparse, so that most look-ups end at once. */
  reset(capacity: number): void {
    this.shift = Math.min(28, Math.clz32(capacity * (capacity < 4096 ? 8 : 2)));
    const size = (-1 >>> this.shift) + 1;
    this.slots = this.slots.length >= size ? this.slots.fill(0, 0, size) : new Int32Array(size);
  }

  /** Adds a hash, and returns whether it is new. */
  add(hash: number): boolean {
    const slot = this.slotOf(hash);
    const isNew = this.slots[slot] === 0;
    this.slots[slot] = hash | 1;
    return isNew;
  }

  has(hash: number): boolean {
    return this.slots[this.slotOf(hash)] !== 0;
  }

  private slotOf(hash: number): number {
    const { slots, shift } = this;
    let slot = Math.imul(hash | 1, SPREAD) >>> shift;
    while (slots[slot] !== 0 && slots[slot] !== (hash | 1)) slot = (slot + 1) & (-1 >>> shift);
    return slot;
  }
}
