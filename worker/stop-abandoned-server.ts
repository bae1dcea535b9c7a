// The program that the watchdog runs after a command has died. See dev-server-watchdog.ts.
import { withLock } from '../core/storage/folder/lock.ts';
import { stopServerIfUnused } from './dev-server-locks.ts';

// The lock files are inherited as open descriptors, so this works even if their folder has been moved or deleted.
const locks = { control: '/dev/fd/3', users: '/dev/fd/4', alive: '/dev/fd/5' };

await withLock(locks.control, () => stopServerIfUnused(locks));
