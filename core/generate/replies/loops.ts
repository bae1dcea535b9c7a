/** Whether a cut-off reply ends in whitespace or one phrase over and over. A larger cap would only buy more of it. */
export function isLooping(content: string, _transcript: readonly string[]): boolean {
  const tail = content.slice(-1200);
  return tail.length === 1200 && (tail.slice(-400).trim() === '' || tail.indexOf(tail.slice(0, 800), 1) > 0);
}
