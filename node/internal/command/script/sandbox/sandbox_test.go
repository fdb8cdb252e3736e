package sandbox_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/node/internal/command/script/modules"
	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"
)

// What Lua means is tested against Valkey, in package differential. These tests are about
// what Valkey does not limit.

var ample = sandbox.Limits{Steps: 10_000_000, Memory: 16 << 20}

func newMachine() *sandbox.Machine {
	m := sandbox.New()
	modules.Install(m)
	return m
}

// run returns the result of source, or its error after a "!".
func run(t testing.TB, m *sandbox.Machine, limits sandbox.Limits, source string) (result string, aborted error) {
	t.Helper()
	chunk, err := sandbox.Compile("test", source, 1<<30)
	require.NoError(t, err, source)
	_, aborted = m.Run(limits, 1, func() {
		value, failure := m.Execute(chunk)
		if result = m.Describe(value); failure != nil {
			result = "!" + m.Describe(failure.Value)
		}
	})
	return result, aborted
}

// runaways has the limit that each passes first, or nil if that may be any.
var runaways = map[string]error{
	`while true do end`:                                               sandbox.ErrSteps,
	`local function f() return f() end f()`:                           sandbox.ErrSteps,
	`return string.find(('a'):rep(60), ('a*'):rep(30) .. 'b')`:        sandbox.ErrSteps,
	`local s = ('('):rep(1e6) return s:find('%b()')`:                  sandbox.ErrSteps,
	`local a, b = ('x'):rep(1e6), ('x'):rep(1e6) while a <= b do end`: sandbox.ErrSteps,
	`local t = {} t[16000] = 1 while true do next(t) end`:             sandbox.ErrSteps,
	`table.insert({}, -2e9, 1)`:                                       sandbox.ErrSteps,
	`local t = {} for i = 1, 90 do t = setmetatable({}, {__index = t}) end while true do local _ = t.x end`: nil,
	`local function f(...) return f(1, ...) end f()`:                                                        nil,

	`return ('x'):rep(2e9)`:                                                                    sandbox.ErrMemory,
	`local s = 'x' while true do s = s .. s end`:                                               sandbox.ErrMemory,
	`local t = {} for i = 1, 1e9 do t[i] = i end`:                                              sandbox.ErrMemory,
	`local t while true do t = {t} end`:                                                        sandbox.ErrMemory,
	`local t while true do t = {t} t.x = 1 end`:                                                sandbox.ErrMemory,
	`local t while true do t = {t, [16000] = 1} end`:                                           sandbox.ErrMemory,
	`local f while true do local g = f f = function() return g end end`:                        sandbox.ErrMemory,
	`local t = {} while true do t[#t + 1] = coroutine.create(function() end) end`:              sandbox.ErrMemory,
	`local s = ('x'):rep(1e5) return (s:gsub('x', s))`:                                         sandbox.ErrMemory,
	`local t, s = {}, ('x'):rep(1e5) for i = 1, 99 do t[i] = s end return table.concat(t)`:     sandbox.ErrMemory,
	`local t = {('x'):rep(999)} for i = 1, 40 do t = {t, t} end return cjson.encode(t)`:        sandbox.ErrMemory,
	`local t = {('x'):rep(999)} for i = 1, 14 do t = {t, t, t, t} end return cmsgpack.pack(t)`: sandbox.ErrMemory,
	`return cjson.decode('[' .. ('{},'):rep(1e5) .. '1]')`:                                     sandbox.ErrMemory,
	`while true do loadstring('return 1') end`:                                                 sandbox.ErrMemory,

	`local function f() return 1 + f() end return f()`:                                      sandbox.ErrStack,
	`local function f() pcall(f) end f()`:                                                   sandbox.ErrStack,
	`local t = setmetatable({}, {__index = function(t, k) return t[k] + 1 end}) return t.x`: sandbox.ErrStack,
	`local function f() string.gsub('x', 'x', f) end f()`:                                   sandbox.ErrStack,
	`return cmsgpack.unpack(('\145'):rep(1e4))`:                                             sandbox.ErrStack,
}

func TestARunawayEndsWithinItsLimitsHoweverItIsWrapped(t *testing.T) {
	m := newMachine()
	for source, want := range runaways {
		for _, wrapping := range []string{
			"@", "while true do pcall(function() @ end) end", "xpcall(error, function() @ end) return 1",
			"coroutine.resume(coroutine.create(function() @ end)) return 1",
		} {
			source := strings.Replace(wrapping, "@", source, 1)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			result, err := run(t, m, sandbox.Limits{Steps: 1_000_000, Memory: 4 << 20}, source)
			runtime.ReadMemStats(&after)
			if want == nil {
				assert.Error(t, err, "%s gave %.80s", source, result)
			} else {
				assert.ErrorIs(t, err, want, "%s gave %.80s", source, result)
			}
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(16<<20), source)
		}
	}
	result, err := run(t, m, ample, "return 1 + 1")
	require.NoError(t, err)
	assert.Equal(t, "2", result)
}

func TestOrdinaryHabitsAreCheap(t *testing.T) {
	for source, want := range map[string]string{
		`local t = {} t[50000000] = 1 t[60000000] = 2 return t[50000000] + #t`:          "1",
		`local s = '' for i = 1, 2000 do s = s .. 'twenty bytes of text' end return #s`: "40000",
		`local t = {} for i = 1, 20000 do t[#t + 1] = i end return #t`:                  "20000",
	} {
		result, err := run(t, newMachine(), sandbox.Limits{Steps: 10_000_000, Memory: 2 << 20}, source)
		require.NoError(t, err, source)
		assert.Equal(t, want, result, source)
	}
}

func TestNothingOutsideIsWithinReach(t *testing.T) {
	m := newMachine()
	for name := range strings.FieldsSeq("io debug package require module dofile loadfile print getfenv setfenv newproxy _printregs channel") {
		result, _ := run(t, m, ample, "return "+name)
		assert.Contains(t, result, "nonexistent global variable")
	}
	result, _ := run(t, m, ample, "return next(os) .. tostring(next(os, 'clock'))")
	assert.Equal(t, "clocknil", result)
}

func TestARunLeavesNothingForTheNext(t *testing.T) {
	// This describes all that a script can reach, and all that it can ask.
	const survey = `local seen, out = {}, {}
		local function visit(v)
			out[#out + 1] = tostring(v)
			if type(v) ~= 'table' or seen[v] then return end
			seen[v] = true
			visit(getmetatable(v))
			for k, x in pairs(v) do visit(k) visit(x) end
		end
		visit(_G) visit(getmetatable('')) visit(getmetatable(cjson.null)) visit(getmetatable(1))
		return table.concat(out, ' ') .. math.random(1e9) .. cjson.encode(1 / 3) .. cjson.encode_max_depth()`
	m := newMachine()
	want, err := run(t, m, ample, survey)
	require.NoError(t, err)
	for _, change := range []string{
		"x = 1", "function f() end", "_G.x = 1", "type = nil", "rawset(_G, 'x', 1)", "string.len = nil", "function string.x() end",
		"local a a, math.pi = 1, 3", "setmetatable(math, {})", "getmetatable('').__index = {}", "getmetatable(_G).__index = nil",
		"table.insert(table, 1)", "table.sort(bit)", "setmetatable({}, {__newindex = math}).x = 1", "loadstring('x = 1')()",
		"setmetatable(cjson.null, {})", "setmetatable(1, {})", "coroutine.wrap(function() x = 1 end)()",
	} {
		result, _ := run(t, m, ample, change)
		assert.Regexp(t, "^!.*(readonly|table expected)", result, change)
	}
	result, _ := run(t, m, ample, "math.randomseed(5) cjson.encode_number_precision(3) return cjson.encode_max_depth(2)")
	require.Equal(t, "2", result)
	got, _ := run(t, m, ample, survey)
	assert.Equal(t, want, got)
}

func TestCompilingIsBounded(t *testing.T) {
	_, err := sandbox.Compile("test", "return "+strings.Repeat("{", 100_000)+strings.Repeat("}", 100_000), 1<<30)
	require.ErrorContains(t, err, "too many syntax levels")

	var constants strings.Builder
	for i := range 10_000 {
		constants.WriteString(sandbox.FormatNumber(float64(i), 14) + ",")
	}
	_, err = sandbox.Compile("test", "return {"+constants.String()+"}", 1<<20)
	require.ErrorIs(t, err, sandbox.ErrSteps)
}

func FuzzRun(f *testing.F) {
	for source := range runaways {
		f.Add(source)
	}
	m := newMachine()
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := sandbox.Compile("test", source, 1<<20); err == nil {
			_, err = run(t, m, sandbox.Limits{Steps: 20_000, Memory: 1 << 20}, source)
			require.NotErrorIs(t, err, sandbox.ErrInterpreter)
		}
	})
}

// BenchmarkStep shows how long a step takes in each runaway, which should be much the same in all.
func BenchmarkStep(b *testing.B) {
	m := newMachine()
	for source := range runaways {
		b.Run(source[:min(len(source), 60)], func(b *testing.B) {
			const steps = 120_000
			for b.Loop() {
				_, _ = run(b, m, sandbox.Limits{Steps: steps, Memory: 128 << 20}, source)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/steps, "ns/step")
		})
	}
}
