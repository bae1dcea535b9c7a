import { hash } from 'node:crypto';
import { InputError } from '../../errors.ts';
import { DEFAULT_ENDPOINT, endpointHosts, usesOpenAiFallback, type Environment } from '../../model/endpoints.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { rolesOf, type Job, type RoleName } from '../job/schema.ts';
import { roleSettings } from '../self-play/script.ts';
import { mcpSettings } from '../tools/mcp-servers.ts';
import { readLimits } from './learned-limits.ts';
import { readRun } from './run-record.ts';

const OPENAI_URL = 'https://api.openai.com/v1';

/** Where one role's calls go. */
export interface Destination {
  role: RoleName;
  model: string;
  hosts: string[];
}

/** Refuses a job whose endpoints this process lacks, or would wrongly take to be OpenAI. Returns where each role's calls go. */
export async function checkEndpoints(job: Job, env: Environment, folder?: OutputFolder): Promise<Destination[]> {
  if (job.tools?.mcp) mcpSettings(job.tools.mcp, env);
  const destinations = rolesOf(job).map((role) => {
    const { model, endpoint } = roleSettings(job, role);
    return { role, model, hosts: endpointHosts(endpoint, env) };
  });
  if (usesDefaultEndpoint(job) && usesOpenAiFallback(DEFAULT_ENDPOINT, env) && folder && (await ranElsewhere(folder))) {
    throw new InputError(
      `OPENAI_BASE_URL is not set, so the prompts would go to OpenAI, and nothing shows that ${folder.path} was started there. ` +
        `Set OPENAI_BASE_URL to the server that you mean, which is ${OPENAI_URL} for OpenAI.`,
    );
  }
  return destinations;
}

/** Whether this process sends the default endpoint's calls to some server other than OpenAI's. */
export function needsUrl(job: Job, env: Environment): boolean {
  return !usesDefaultEndpoint(job) || !endpointHosts(DEFAULT_ENDPOINT, env).includes(new URL(OPENAI_URL).host);
}

function usesDefaultEndpoint(job: Job): boolean {
  return rolesOf(job).some((role) => roleSettings(job, role).endpoint === DEFAULT_ENDPOINT);
}

async function ranElsewhere(folder: OutputFolder): Promise<boolean> {
  const run = await readRun(folder);
  if (run?.format !== 1) return run?.needsUrl ?? false;
  // Format 1 recorded its endpoint only as the key of a learned limit.
  const limits = (await readLimits(folder))?.limits ?? {};
  const keyAtOpenAi = (role: RoleName): string =>
    hash('sha256', `${DEFAULT_ENDPOINT}/${roleSettings(run.job, role).model} ${OPENAI_URL}`).slice(0, 12);
  return !rolesOf(run.job).some((role) => keyAtOpenAi(role) in limits);
}
