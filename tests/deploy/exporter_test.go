package deploy

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/outside"
)

func TestRedisExporterAndMetricsShowWhatClientsDid(t *testing.T) {
	t.Parallel()
	program := outside.Program(t, "prometheus-redis-exporter")
	nodes := startNodes(t, rig.GridConfig{NATS: startNATS(t, rig.NATSConfig{}).Addrs(), Flags: []string{"--resp-slowlog=1ns"}}, "a", "b")
	client := redis.NewClient(&redis.Options{Addr: nodes[0].RESP, MaxRetries: -1, ReadTimeout: patience})
	defer client.Close()
	_, err := client.Pipelined(t.Context(), func(p redis.Pipeliner) error {
		for i := range 100 {
			p.Set(t.Context(), fmt.Sprint(key, i), value, time.Duration(i%4/3)*time.Hour)
		}
		p.HSet(t.Context(), key, "field", value)
		return nil
	})
	require.NoError(t, err)
	for i := 70; i < 110; i++ {
		client.Get(t.Context(), fmt.Sprint(key, i))
	}
	require.Equal(t, value, client.HGet(t.Context(), key, "field").Val())
	for _, refused := range [][]any{{"GET", key}, {"PFADD", key, value}, {key, value}, {"EVAL", "return {err=ARGV[1]}", 0, value}} {
		require.Error(t, client.Do(t.Context(), refused...).Err())
	}

	var ports rig.Ports
	defer ports.Close()
	addr, err := ports.Reserve()
	require.NoError(t, err)
	exporter, err := rig.Start("exporter", command(bounded(t), nil, program, "--redis.addr=redis://"+nodes[0].RESP, "--web.listen-address="+addr))
	require.NoError(t, err)
	t.Cleanup(exporter.Kill)
	var exported []byte
	require.Eventually(t, func() bool {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+addr+"/metrics", nil) // The address is well formed.
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		exported, err = io.ReadAll(response.Body)
		return err == nil
	}, patience, 20*time.Millisecond)
	for _, line := range []string{
		`redis_up 1`, `redis_db_keys{db="db0"} 101`, `redis_db_keys_expiring{db="db0"} 25`, `redis_db_keys{db="db1"} 0`,
		`redis_keyspace_hits_total 32`, `redis_keyspace_misses_total 10`,
		`redis_commands_total{cmd="set"} 100`, `redis_commands_total{cmd="get"} 41`, `redis_commands_failed_calls_total{cmd="get"} 1`,
		`redis_commands_rejected_calls_total{cmd="pfadd"} 1`, `redis_errors_total{err="WRONGTYPE"} 1`,
		`redis_expired_keys_total 0`, `redis_evicted_keys_total 0`, `redis_blocked_clients 0`,
	} {
		assert.True(t, strings.Contains(string(exported), "\n"+line+"\n"), line)
	}
	for _, name := range []string{
		"uptime_in_seconds", "connected_clients", "memory_used_bytes", "memory_max_bytes", "net_input_bytes_total", "net_output_bytes_total",
		"commands_processed_total", "slowlog_length", `commands_duration_seconds_total{cmd="get"}`, `db_avg_ttl_seconds{db="db0"}`,
	} {
		assert.True(t, strings.Contains(string(exported), "\nredis_"+name+" "), name)
	}

	own, err := nodes[0].Get(t.Context(), "/metrics")
	require.NoError(t, err)
	assert.Subset(t, strings.Split(string(own), "\n"), []string{
		`pushgrid_commands_total{command="set"} 100`,
		`pushgrid_commands_refused_total{cause="unsupported",command="pfadd"} 1`,
		`pushgrid_commands_refused_total{cause="unsupported",command="unknown"} 1`,
		`pushgrid_commands_refused_total{cause="wrong_type",command="get"} 1`,
	})
	status, err := nodes[0].Get(t.Context(), "/status")
	require.NoError(t, err)
	for _, private := range []string{key, value} {
		assert.NotContains(t, strings.ToLower(string(own)+string(status)), strings.ToLower(private))
	}
}
