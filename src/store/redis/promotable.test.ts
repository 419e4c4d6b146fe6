import { expect, test } from 'vitest';
import { countInCluster, countServers } from './promotable.js';

test('a replica that a sentinel knows by two addresses counts once', () => {
  const listed = [
    ['db2:6379', 'a'],
    ['10.0.0.2:6379', 'a'],
    ['db3:6379', ''],
    ['db4:6379', ''],
  ];
  expect(countServers(listed.map(([name, runid]) => ({ name, runid })))).toBe(3);
});

test("a cluster's replica counts until a majority sees it as down, even if it is never promoted", () => {
  const nodes = ['myself,master -', 'slave p0', 'slave,nofailover p0', 'slave,fail? p0', 'slave,fail p0', 'slave p9'];
  expect(countInCluster(nodes.map((rest, at) => `p${at} host:1@2 ${rest}`).join('\n'))).toBe(3);
});
