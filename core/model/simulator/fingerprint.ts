/** The `system_fingerprint` of every simulated reply, by which a release knows that no model wrote it. */
export const SIMULATOR_FINGERPRINT = 'colloquy-simulator';
