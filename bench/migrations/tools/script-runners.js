import { delimiter, join } from 'node:path'
import { homeOf } from '../../support/install.js'

const filesOf = (scripts, nameOf) =>
  Object.fromEntries(scripts.map((statements, at) => [`scripts/${nameOf(at + 1)}`, `${statements.join(';\n')};`]))

export const golangMigrate = {
  name: 'golang-migrate',
  isSlowOnClusters: true,
  readsNoSchema: true,
  recipe: {
    commands: [['go', 'install', '-tags', 'cassandra', 'github.com/golang-migrate/migrate/v4/cmd/migrate@v4.20.1']],
    env: { GOBIN: homeOf('golang-migrate') },
  },
  prepare({ host, keyspace, scripts }) {
    const database = `cassandra://${host}:9042/${keyspace}?x-multi-statement=true&timeout=60s`
    return {
      files: filesOf(scripts, (version) => `${version}_release.up.cql`),
      commands: [
        { program: join(homeOf('golang-migrate'), 'migrate'), args: ['-path', 'scripts', '-database', database, 'up'] },
      ],
    }
  },
}

const dependency = (group, artifact, version) =>
  `<dependency><groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version></dependency>`

export const flyway = {
  name: 'Flyway',
  isSlowOnClusters: true,
  readsNoSchema: true,
  recipe: {
    files: {
      'pom.xml': `<project><modelVersion>4.0.0</modelVersion>
        <groupId>cqlform</groupId><artifactId>flyway</artifactId><version>0</version><dependencies>
        ${dependency('org.flywaydb', 'flyway-database-cassandra', '13.13.0')}
        ${dependency('com.ing.data', 'cassandra-jdbc-wrapper', '4.16.0')}
        </dependencies></project>`,
      'Main.java': `public class Main {
        public static void main(String[] args) {
          org.flywaydb.core.Flyway.configure().dataSource(args[0], null, null).defaultSchema(args[1])
            .locations("filesystem:scripts").baselineOnMigrate(true).baselineVersion("0").load().migrate();
          System.exit(0);
        }
      }`,
    },
    commands: [
      ['mvn', '--quiet', '--batch-mode', 'dependency:copy-dependencies', '-DoutputDirectory=jars'],
      ['javac', '-proc:none', '-cp', 'jars/*', 'Main.java'],
    ],
  },
  prepare({ host, keyspace, scripts }) {
    const classPath = [homeOf('Flyway'), join(homeOf('Flyway'), 'jars/*')].join(delimiter)
    const url = `jdbc:cassandra://${host}:9042/${keyspace}?localdatacenter=datacenter1&requesttimeout=60000`
    return {
      files: filesOf(scripts, (version) => `V${version}__release.sql`),
      commands: [{ program: 'java', args: ['-cp', classPath, 'Main', url, keyspace] }],
    }
  },
}
