// Package clients tests that stock clients, unmodified, work on a grid of real
// processes while one node joins and another leaves.
//
// The tests need valkey-server, valkey-cli, valkey-benchmark, nats and node on PATH,
// Debian's python3-redis, and `npm ci` to have run here. They skip what is missing, or fail
// if CI=true.
package clients
