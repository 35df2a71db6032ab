// Debian's ClickHouse, unpacked into the test cache, as shards on loopback.
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { unpacked, whyNotUnpacked } from './packages.js';
import { output, run, scratch, start, until } from './run.js';

const PACKAGES = `clickhouse-server clickhouse-client clickhouse-common libjemalloc2 libre2-9 libcapnp-0.9.2 libcctz2 libcpuinfo0
  libboost-filesystem1.74.0 libboost-program-options1.74.0 libdouble-conversion3 libfarmhash0 libmariadb3 libmetrohash1 librdkafka1
  libpocofoundation80 libpoconet80 libpoconetssl80 libpocoutil80 libpocoxml80 libpocodata80 libpocodataodbc80 libpocomongodb80
  libpococrypto80 libpocojson80 libodbc2 libltdl7`.split(/\s+/);

export const whyNoClickHouse = () => whyNotUnpacked('clickhouse', PACKAGES);

const env = () => ({ LD_LIBRARY_PATH: output('find', [unpacked('clickhouse'), '-name', '*.so*', '-printf', '%h:']).split(':').filter((each, at, all) => each && all.indexOf(each) === at).join(':') });

async function freePort() {
  const server = net.createServer();
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Starts the servers of the cluster `fleet`. Each is a function that runs SQL there, and gives what it printed. */
export async function startClickHouse(t, count) {
  const options = { env: env(), maxBuffer: 1 << 28 };
  const ports = [];
  while (ports.length < count) ports.push(await freePort());
  const shards = ports.map((port) => `<shard><replica><host>127.0.0.1</host><port>${port}</port></replica></shard>`).join('');
  return Promise.all(ports.map(async (port) => {
    const folder = scratch();
    const config = path.join(folder, 'config.xml');
    fs.writeFileSync(config, `<yandex>
      <logger><level>error</level><console>1</console></logger><listen_host>127.0.0.1</listen_host><tcp_port>${port}</tcp_port>
      <path>${folder}/data/</path><mark_cache_size>5368709120</mark_cache_size><timezone>UTC</timezone>
      <remote_servers><fleet>${shards}</fleet></remote_servers>
      <profiles><default><insert_distributed_sync>1</insert_distributed_sync></default></profiles><quotas><default/></quotas>
      <users><default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></default></users>
    </yandex>`);
    start(t, unpacked('clickhouse', 'usr/sbin/clickhouse-server'), ['--config-file', config], { ...options, cwd: folder });
    const client = [unpacked('clickhouse', 'usr/bin/clickhouse-client'), ['--host', '127.0.0.1', '--port', port, '-n']];
    await until('ClickHouse', () => run(...client, { ...options, input: 'SELECT 1' }).status === 0);
    return (input) => output(...client, { ...options, input });
  }));
}
