// Loads the tests' TypeScript rig for the lab's JavaScript. jiti compiles only the rig, not the load generators.
import { createJiti } from 'jiti';

const jiti = createJiti(import.meta.url);
const load = (path) => jiti.import(`../test/${path}.ts`);

export const { apiAt } = await load('rig/api');
export const { startPython } = await load('rig/python');
export const { startRaincheck } = await load('rig/raincheck');
export const { startActivemq } = await load('services/activemq');
export const { startBrowser } = await load('services/browser');
export const { startKafka } = await load('services/kafka');
export const { findPostgres, startPostgres } = await load('services/postgres');
export const { freePorts, newFolder, scope } = await load('services/program');
export const { startRabbitmq } = await load('services/rabbitmq');
export const { findRedis, startRedis } = await load('services/redis');
export const { startMinio } = await load('services/s3');
export const {
  childrenOf,
  cpuMs,
  handles,
  MB,
  mainThreadCpuMs,
  memoryMb,
  peakMemoryMb,
  proportionalMemoryMb,
  sumOver,
} = await load('services/process-stats');
