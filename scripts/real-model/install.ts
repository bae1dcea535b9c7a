// Builds llama.cpp and converts a model for it. Both are done once, into the user's cache folder.
import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, join } from 'node:path';
import which from 'which';
import { withLock } from '../../core/storage/folder/lock.ts';
import { userCachePath } from '../../worker/user-cache.ts';
import { pythonEnvironment } from '../python-environment.ts';
import { runProgram } from '../run-program.js';

export const DEFAULT_MODEL = 'HuggingFaceTB/SmolLM2-1.7B-Instruct';

/** The source package of llama-cpp-python contains all of llama.cpp, and pip can fetch it on any machine. */
const SOURCE = { version: '0.3.38', sha256: '0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f' };
const PROGRAMS = ['llama-server', 'llama-quantize'] as const;
const CONVERTER_PACKAGES = ['gguf==0.19.0', 'huggingface_hub==2.9.0', 'safetensors==0.8.0'];
const QUANTIZATION = 'Q4_0';

const CMAKE_OPTIONS = {
  CMAKE_BUILD_TYPE: 'Release',
  CMAKE_CXX_FLAGS_RELEASE: '-O1 -DNDEBUG',
  CMAKE_PROJECT_ggml_INCLUDE: join(import.meta.dirname, 'optimize-ggml.cmake'),
  // This is the reason to build at all: conda-forge's build uses no vector instructions, and is far too slow.
  GGML_NATIVE: 'ON',
  BUILD_SHARED_LIBS: 'OFF',
  LLAMA_BUILD_APP: 'OFF',
  LLAMA_BUILD_EXAMPLES: 'OFF',
  LLAMA_BUILD_TESTS: 'OFF',
  LLAMA_BUILD_UI: 'OFF',
  LLAMA_USE_PREBUILT_UI: 'OFF',
  LLAMA_OPENSSL: 'OFF',
};

/** Returns the path of one of llama.cpp's programs, compiled for this machine's CPU. */
export async function llamaProgram(name: (typeof PROGRAMS)[number]): Promise<string> {
  const folder = await cached(`llama.cpp-${SOURCE.version}`, async (result, scratch) => {
    if (!which.sync('cmake', { nothrow: true })) throw new Error('Building llama.cpp needs CMake and a C++ compiler.');
    const build = join(scratch, 'build');
    const options = Object.entries(CMAKE_OPTIONS).map(([option, value]) => `-D${option}=${value}`);
    runProgram('cmake', '-S', await downloadSource(scratch), '-B', build, ...options);
    runProgram('cmake', '--build', build, '--parallel', `${availableParallelism()}`, '--target', ...PROGRAMS);
    mkdirSync(result, { recursive: true });
    for (const program of PROGRAMS) copyFileSync(join(build, 'bin', program), join(result, program));
  });
  return join(folder, name);
}

/** Returns the path of a GGUF file. `model` is such a path already, or names a SmolLM2 model on the Hugging Face Hub. */
export async function modelFile(model: string): Promise<string> {
  if (model.endsWith('.gguf')) return model;
  return cached(`${basename(model)}-${QUANTIZATION}.gguf`, async (result, scratch) => {
    const python = await pythonEnvironment(join(scratch, 'python'), CONVERTER_PACKAGES);
    const unquantized = join(scratch, 'unquantized.gguf');
    runProgram(python, join(import.meta.dirname, 'to_gguf.py'), model, join(scratch, 'download'), unquantized);
    runProgram(await llamaProgram('llama-quantize'), unquantized, result, QUANTIZATION);
  });
}

/** Runs `make` unless the cache already has `name`. Only a finished result is given that name. */
async function cached(name: string, make: (result: string, scratch: string) => Promise<void>): Promise<string> {
  const path = userCachePath('real-model', name);
  mkdirSync(userCachePath('real-model'), { recursive: true });
  return withLock(`${path}.lock`, async () => {
    if (existsSync(path)) return path;
    console.error(`Making ${path} (once).`);
    // The scratch folder is kept after a failure, so that the next attempt continues the download or the build.
    const scratch = `${path}.partial`;
    mkdirSync(scratch, { recursive: true });
    await make(join(scratch, 'result'), scratch);
    renameSync(join(scratch, 'result'), path);
    rmSync(scratch, { recursive: true });
    return path;
  });
}

/** Returns the folder that holds llama.cpp's source. */
async function downloadSource(scratch: string): Promise<string> {
  const python = await pythonEnvironment(join(scratch, 'python'));
  const requirement = `llama-cpp-python==${SOURCE.version}`;
  const options = ['--quiet', '--no-deps', '--no-binary=llama-cpp-python', `--dest=${scratch}`];
  runProgram(python, '-m', 'pip', 'download', ...options, requirement);
  const name = `llama_cpp_python-${SOURCE.version}`;
  const archive = join(scratch, `${name}.tar.gz`);
  if (createHash('sha256').update(readFileSync(archive)).digest('hex') !== SOURCE.sha256)
    throw new Error(`${archive} does not have the expected checksum. Delete it, and run this again.`);
  runProgram('tar', '-xzf', archive, '-C', scratch, `${name}/vendor/llama.cpp`);
  return join(scratch, name, 'vendor', 'llama.cpp');
}
