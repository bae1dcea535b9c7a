import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { packagePath } from '../../package.ts';

/**
 * One HTML file that needs no network. All outside text is in one JSON block, which the page's scripts show through
 * `textContent` only; the content security policy lets no other script run and nothing load.
 */
export async function renderPage(data: unknown): Promise<string> {
  const asset = (name: string): Promise<string> => readFile(packagePath('assets', 'report', name), 'utf8');
  // Chart.js does not list its browser build among its exports.
  const chartJs = join(dirname(createRequire(import.meta.url).resolve('chart.js')), 'chart.umd.min.js');
  const library = (await readFile(chartJs, 'utf8')).replace(/^\/\/# sourceMappingURL=.*$/m, '');
  const program = await asset('report.js');
  const style = await asset('report.css');
  const allow = (source: string): string => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${allow(library)} ${allow(program)}; style-src ${allow(style)}">
<title>Colloquy report</title>
<style>${style}</style>
</head>
<body>
${await asset('body.html')}
<script type="application/json" id="data">${JSON.stringify(data).replaceAll('<', '\\u003c')}</script>
<script>${library}</script>
<script>${program}</script>
</body>
</html>
`;
}
