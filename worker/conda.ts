import which from 'which';

/** The first conda client on the search path, if there is one. */
export async function findConda(searchPath = process.env.PATH): Promise<string | undefined> {
  for (const name of ['micromamba', 'mamba', 'conda']) {
    const found = await which(name, { path: searchPath, nothrow: true });
    if (found) return found;
  }
  return undefined;
}

/** The arguments with which any conda client installs a package from conda-forge into a new folder. */
export function condaCreateArguments(folder: string, requirement: string): string[] {
  return ['create', '--quiet', '--yes', '--prefix', folder, '--override-channels', '-c', 'conda-forge', requirement];
}
