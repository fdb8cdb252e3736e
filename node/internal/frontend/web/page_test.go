package web

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/outside"
)

// TestPage drives Chromium. With go test -artifacts, it keeps its screenshots.
func TestPage(t *testing.T) {
	browser := startBrowser(t)

	t.Run("follows a grid through its life", func(t *testing.T) {
		grid := newPuppetGrid(t)
		page := openPage(browser, t, serve(t, grid, Config{}))
		page.await("#verdict", "Node joining")

		grid.create()
		for _, name := range []string{"a", "b", "c"} {
			grid.join(name, ring.Topology{})
		}
		grid.settle()
		page.await("#verdict", "Settled")
		assert.Equal(t, []string{"a", "b", "c"}, page.texts(".node .label"))
		assert.Len(t, page.texts("#ring path"), 3)
		page.look()

		// The first segment clockwise from the top has the two oldest members.
		ringBox := evaluate[struct{ X, Y, Width float64 }](page, `document.querySelector("#ring").getBoundingClientRect().toJSON()`)
		page.do(chromedp.MouseEvent("mouseMoved", ringBox.X+0.52*ringBox.Width, ringBox.Y+0.1*ringBox.Width))
		page.await("#hub", `^Segment \d+slots \d+–\d+ab$`)

		grid.join("d", ring.Topology{})
		grid.plan()
		page.await("#verdict", "Rehashing")
		page.await("#pushes li", `^a→d0/\d+[\d.]+ [KM]iB/s · \d+ (s|min) left$`)
		page.await("#timeline", "JOINd joins")
		assert.Len(t, page.texts("#ring path.moving"), 1)

		grid.down("b")
		page.await("#notices", `^Restoring copies. Affects 66.\d% of keys. Concerns b.Stop no other`)
		page.await(".node.down", "^bdown")
		grid.down("c")
		page.await("#verdict", "Segments unavailable")
		page.await("#notices", `No owner is live for 34\d of 1024 segments. Affects 33.\d% of keys. Concerns b, c. Segments: \d.*pushgrid accept-loss`)
		page.look()
		page.assertQuietConsole()
	})

	t.Run("groups thirty nodes by site and rack", func(t *testing.T) {
		grid := newPuppetGrid(t)
		grid.create()
		for i := range 30 {
			if i == 28 {
				grid.settle()
			}
			grid.join(fmt.Sprint("pushgrid-", i), ring.Topology{Site: fmt.Sprint("zone-", i%3), Rack: fmt.Sprint("r", i/3%2)})
		}
		grid.down("pushgrid-7")
		grid.plan()
		grid.setAdjust(func(s *admin.Status) bool {
			if s.Name == "pushgrid-4" {
				s.Pushes[0].Blocked = "the receiver has no room"
			}
			return true
		})
		page := openPage(browser, t, serve(t, grid, Config{}))

		page.await("#pushes li", "Blocked: the receiver has no room")
		page.await("#pushes-summary", "to go · .* blocked$")
		assert.Equal(t, []string{"site zone-0", "site zone-1", "site zone-2"}, page.texts(".site > h3"))
		assert.Equal(t, []string{"pushgrid-3", "pushgrid-9", "pushgrid-15", "pushgrid-21", "pushgrid-27"},
			page.texts(".site:first-child .rack:last-child .node .label"))
		assert.Len(t, page.texts("#ring path[data-node]"), 27)
		page.look()
		page.assertQuietConsole()
	})

	t.Run("shows what the nodes have found", func(t *testing.T) {
		grid := settledGrid(t, 3)
		grid.report(health.Finding{Cause: health.MemoryFull, Nodes: []string{"b"}})
		page := openPage(browser, t, serve(t, grid, Config{}))
		page.await("#verdict.bad", "^Writes refused for memory$")
		page.await("#notices", `Affects 66.\d% of keys. Concerns b.Delete keys`)
		page.await(".node .badge", "^memory full$")

		grid.report(health.Finding{Cause: health.CutOff}, health.Finding{Cause: health.LogUnreachable})
		page.await("#verdict.bad", "^Cut off from NATS$")
		assert.Len(t, page.texts(".notice.bad:not([hidden])"), 1)
		assert.Empty(t, page.texts(".notice.warn"))

		grid.join("d", ring.Topology{})
		grid.plan()
		grid.report(health.Finding{Cause: health.PushBlocked, Nodes: []string{"d"}, Detail: "no room"})
		grid.setAdjust(func(s *admin.Status) bool {
			for i := range s.Pushes {
				s.Pushes[i].Blocked = "no room"
			}
			return true
		})
		page.await("#verdict.warn", "^Rehash blocked$")
		page.await("#pushes-summary", "blocked$")
		assert.Equal(t, []string{"push blocked"}, page.texts(".node .badge"))
		assert.NotContains(t, page.texts("#pushes-panel")[0], "left")
		page.look()
		page.assertQuietConsole()
	})

	t.Run("shows how even the grid is", func(t *testing.T) {
		grid := settledGrid(t, 3)
		grid.setAdjust(func(s *admin.Status) bool {
			s.Bytes, s.Placement.Capacity = 20<<20, 30<<20
			if s.Name == "a" {
				s.Placement.Balance = &ring.Balance{Bytes: ring.Peak{Member: s.ID, Ratio: 1.431}}
			}
			return true
		})
		page := openPage(browser, t, serve(t, grid, Config{}))
		page.await("#figures", "Peak data to share1.43×Peak calls to share–")
		page.await(".node .data", "^20 MiB of datafits 30 MiB$")
		page.look()
		page.assertQuietConsole()
	})

	t.Run("keeps names as text", func(t *testing.T) {
		hostile := `"'><img src=x onerror=alert(1)></svg><script>alert(2)</script>` + strings.Repeat("W", 200)
		grid := newPuppetGrid(t)
		grid.create()
		grid.join(hostile, ring.Topology{Site: hostile, Rack: "__proto__", Machine: hostile})
		grid.settle()
		grid.join("constructor", ring.Topology{})
		grid.plan()
		grid.setAdjust(func(s *admin.Status) bool {
			s.Version = hostile
			for i := range s.Pushes {
				s.Pushes[i].Blocked = hostile
			}
			return true
		})
		grid.report(health.Finding{Cause: health.LogBroken, Detail: hostile, Remedy: "`" + hostile})
		page := openPage(browser, t, serve(t, grid, Config{}))

		page.await("#pushes", "Blocked")
		for _, part := range []string{"#source", "#notices", "#notices code", "#pushes .route", "#pushes .blocked", "#timeline", ".site > h3", ".node h4"} {
			assert.Contains(t, strings.Join(page.texts(part), ""), hostile, part)
		}
		assert.Empty(t, page.texts("main img, body script, [onerror]"))
		page.look()
		page.assertQuietConsole()
	})

	t.Run("says when the node stops answering", func(t *testing.T) {
		grid := settledGrid(t, 3)
		server := serve(t, grid, Config{})
		page := openPage(browser, t, server)
		page.await("#verdict", "Settled")

		require.NoError(t, server.Shutdown(t.Context()))
		page.await(".stale #silence:not([hidden])", `does not answer. What you see is from \d\d:\d\d:\d\d`)
		page.await("title", "^No answer")

		serveAt(t, server.Addr().String(), grid, Config{})
		page.await("body:not(.stale) #verdict", "Settled")
		assert.Len(t, page.texts("#silence[hidden]"), 1)
	})
}

func startBrowser(t *testing.T) context.Context {
	path := outside.Program(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(time.Minute))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	browser, quit := chromedp.NewContext(allocator)
	t.Cleanup(quit)
	require.NoError(t, chromedp.Do(browser))
	return browser
}

// tab is the page, open in the browser.
type tab struct {
	t       *testing.T
	ctx     context.Context
	console iter.Seq2[chromedp.ConsoleMessage, error]
}

func openPage(browser context.Context, t *testing.T, server *Server) tab {
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	page := tab{t: t, ctx: ctx, console: chromedp.Console(ctx)}
	page.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(urlOf(server, "/")))
	return page
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, steps...))
}

func evaluate[T any](p tab, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	require.NoError(p.t, err)
	return value
}

func (p tab) texts(selector string) []string {
	p.t.Helper()
	return evaluate[[]string](p, "[...document.querySelectorAll("+strconv.Quote(selector)+")].map(e => e.textContent)")
}

// await waits until the text of the first element that selector finds matches pattern.
func (p tab) await(selector, pattern string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.querySelector("+strconv.Quote(selector)+").textContent"))
		require.NoError(c, err, selector)
		assert.Regexp(c, pattern, text, selector)
	}, 30*time.Second, 50*time.Millisecond)
}

// look checks that the page fits a wide window and a phone, in light and dark.
func (p tab) look() {
	p.t.Helper()
	for _, width := range []int64{360, 1280} {
		for _, scheme := range []string{"dark", "light"} {
			p.do(chromedp.EmulateViewport(width, 800))
			_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			require.NoError(p.t, err)
			assert.LessOrEqual(p.t, evaluate[int64](p, "document.documentElement.scrollWidth"), width, "the page scrolls sideways")
			red := evaluate[int](p, `+getComputedStyle(document.body).backgroundColor.match(/\d+/)`)
			assert.Equal(p.t, scheme == "dark", red < 128, "the background does not suit %s", scheme)

			picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
			require.NoError(p.t, err)
			require.NoError(p.t, os.WriteFile(filepath.Join(p.t.ArtifactDir(), fmt.Sprintf("%s-%d.png", scheme, width)), picture, 0o600))
		}
	}
}

// assertQuietConsole fails on an exception, a failed request or a breach of the
// content policy, all of which the browser writes to its console.
func (p tab) assertQuietConsole() {
	p.t.Helper()
	const end = "the end"
	evaluate[bool](p, "console.log("+strconv.Quote(end)+"), true")
	for message, err := range p.console {
		require.NoError(p.t, err)
		if message.Text == end {
			return
		}
		p.t.Errorf("the console says: %s", message)
	}
}
