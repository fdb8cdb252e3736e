// Package clients tests that stock clients, unmodified, work on a grid of real
// processes while one node joins and another leaves.
//
// The tests need valkey-server, valkey-cli, valkey-benchmark, nats, node, ruby, sidekiq and celery on PATH,
// the django-admin of a Python that has Django 4 or later and redis-py, Debian's python3-redis,
// and `npm ci` to have run here. They skip what is missing, or fail if CI=true.
package clients
