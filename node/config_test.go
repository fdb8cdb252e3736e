package node

import (
	"bytes"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(t *testing.T, line string) (Config, error) {
	t.Helper()
	var cfg Config
	_, err := kong.Must(&cfg).Parse(strings.Fields(line))
	if err == nil {
		err = cfg.complete("host")
	}
	cfg.Logger = nil
	return cfg, err
}

func TestZeroConfigHasTheDefaultsOfTheFlags(t *testing.T) {
	flags, err := parse(t, "")
	require.NoError(t, err)
	var zero Config
	require.NoError(t, zero.complete("host"))
	zero.Logger = nil
	assert.Equal(t, flags, zero)
	assert.Equal(t, new(1.0), zero.Weight)
	assert.Equal(t, "host", zero.Machine)
	assert.Equal(t, GridConfig{}, zero.Grid, "the grid's settings are to be adopted")
	assert.Positive(t, zero.MaxMemory)
}

func TestSettingsOutliveTheDefaults(t *testing.T) {
	cfg, err := parse(t, "--weight 0 --leave-timeout 2s --grid g --machine m --max-memory 1GiB --log-level warn")
	require.NoError(t, err)
	assert.Equal(t, new(0.0), cfg.Weight)
	assert.Equal(t, 2*time.Second, cfg.LeaveTimeout)
	assert.Equal(t, "g", cfg.Bus.Grid)
	assert.Equal(t, "m", cfg.Machine)
	assert.Equal(t, Size(1<<30), cfg.MaxMemory)
	assert.Equal(t, slog.LevelWarn, cfg.Log.Level)
}

func TestBadSettingsAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"--max-memory 512":    "give a unit",
		"--max-memory lots":   "not a size",
		"--weight=-1":         "weight",
		"--weight NaN":        "weight",
		"--owners 8":          "owners",
		"--segments 16385":    "segments",
		"--eviction lru":      "eviction",
		"--grid a.b":          "grid name",
		"--leave-timeout=-1s": "--leave-timeout",
		"--lost-after=-1s":    "--lost-after",
		"--log-format xml":    "--log-format",
		"--rack \x01":         "control characters",
	} {
		_, err := parse(t, line)
		assert.ErrorContains(t, err, want, line)
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]Size{
		"0": 0, "4096": 4096, "512MB": 512e6, "512mb": 512e6, "2g": 2e9, "1.5 GB": 1.5e9, "2GiB": 2 << 30, "512Mi": 512 << 20,
	} {
		var got Size
		require.NoError(t, got.UnmarshalText([]byte(text)), text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "GB", "-1g", "1,5GB", "2 gigs", "9EB", "99999999999999999999999"} {
		assert.Error(t, new(Size).UnmarshalText([]byte(text)), text)
	}
	assert.Equal(t, "1.5 GiB", Size(3<<29).String())
}

func TestLogConfig(t *testing.T) {
	var out bytes.Buffer
	log := LogConfig{Level: slog.LevelWarn, Format: "json"}.NewLogger(&out)
	log.Info("quiet")
	log.Warn("loud")
	assert.NotContains(t, out.String(), "quiet")
	assert.Contains(t, out.String(), `"msg":"loud"`)
}

func TestEveryFlagIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/configuration.md")
	require.NoError(t, err)
	for _, flag := range kong.Must(&Config{}).Model.Flags {
		assert.Regexp(t, "`--"+flag.Name+"[ `]", string(page))
	}
}
