package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/browser"
)

// TestPage drives Chromium. With go test -artifacts, it keeps its screenshots.
func TestPage(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)

	t.Run("follows a grid through its life", func(t *testing.T) {
		grid := newPuppetGrid(t)
		page := browser.Open(chromium, t, urlOf(serve(t, grid, Config{}), "/"))
		page.Await("#verdict", "Node joining")

		grid.create()
		for _, name := range []string{"a", "b", "c"} {
			grid.join(name, ring.Topology{})
		}
		grid.settle()
		page.Await("#verdict", "Settled")
		assert.Equal(t, []string{"a", "b", "c"}, page.Texts(".node h4 .label"))
		assert.Len(t, page.Texts("#arcs path"), 3)
		page.Look("page")

		// The first segment clockwise from the top has the two oldest members.
		ringBox := browser.Evaluate[struct{ X, Y, Width float64 }](page, `document.querySelector("#ring").getBoundingClientRect().toJSON()`)
		page.Do(chromedp.MouseEvent("mouseMoved", ringBox.X+0.52*ringBox.Width, ringBox.Y+0.1*ringBox.Width))
		page.Await("#hub", `^Segment \d+slots \d+–\d+$`)
		page.Await("#owners", `^Owners: ab$`)

		grid.join("d", ring.Topology{})
		grid.plan()
		page.Await("#verdict", "Rehashing")
		page.Await("#pushes li", `^a→d0/\d+[\d.]+ [KM]iB/s · \d+ (s|min) left$`)
		page.Await("#timeline", "JOINd joins")
		assert.Len(t, page.Texts("#ring path.moving"), 1)

		grid.down("b")
		page.Await("#notices", `^Restoring copies. Affects 66.\d% of keys. Concerns b.Stop no other`)
		page.Await(".node.down", "^bdown")
		grid.down("c")
		page.Await("#verdict", "Segments unavailable")
		page.Await("#notices", `No owner is live for 34\d of 1024 segments. Affects 33.\d% of keys. Concerns b, c. Segments: \d.*pushgrid accept-loss`)
		page.Look("page")
		page.AssertQuietConsole()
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
		page := browser.Open(chromium, t, urlOf(serve(t, grid, Config{}), "/"))

		page.Await("#pushes li", "Blocked: the receiver has no room")
		page.Await("#pushes-summary", "to go · .* blocked$")
		assert.Equal(t, []string{"site zone-0", "site zone-1", "site zone-2"}, page.Texts(".site > h3"))
		assert.Equal(t, []string{"pushgrid-3", "pushgrid-9", "pushgrid-15", "pushgrid-21", "pushgrid-27"},
			page.Texts(".site:first-child .rack:last-child .node h4 .label"))
		assert.Len(t, page.Texts("#ring path[data-node]"), 27)
		page.Look("page")
		page.AssertQuietConsole()
	})

	t.Run("shows what the nodes have found", func(t *testing.T) {
		grid := settledGrid(t, 3)
		grid.report(health.Finding{Cause: health.MemoryFull, Nodes: []string{"b"}})
		page := browser.Open(chromium, t, urlOf(serve(t, grid, Config{}), "/"))
		page.Await("#verdict.bad", "^Writes refused for memory$")
		page.Await("#notices", `Affects 66.\d% of keys. Concerns b.Delete keys`)
		page.Await(".node .badge", "^memory full$")

		grid.report(health.Finding{Cause: health.CutOff}, health.Finding{Cause: health.LogUnreachable})
		page.Await("#verdict.bad", "^Cut off from NATS$")
		assert.Len(t, page.Texts(".notice.bad:not([hidden])"), 1)
		assert.Empty(t, page.Texts(".notice.warn"))

		grid.join("d", ring.Topology{})
		grid.plan()
		grid.report(health.Finding{Cause: health.PushBlocked, Nodes: []string{"d"}, Detail: "no room"})
		grid.setAdjust(func(s *admin.Status) bool {
			for i := range s.Pushes {
				s.Pushes[i].Blocked = "no room"
			}
			return true
		})
		page.Await("#verdict.warn", "^Rehash blocked$")
		page.Await("#pushes-summary", "blocked$")
		assert.Equal(t, []string{"push blocked"}, page.Texts(".node .badge"))
		assert.NotContains(t, page.Texts("#pushes-panel")[0], "left")
		page.Look("page")
		page.AssertQuietConsole()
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
		page := browser.Open(chromium, t, urlOf(serve(t, grid, Config{}), "/"))
		page.Await("#figures", "Peak data to share1.43×Peak calls to share–")
		page.Await(".node .data", "^20 MiB of datafits 30 MiB$")
		page.Look("page")
		page.AssertQuietConsole()
	})

	t.Run("tells long and right-to-left names apart", func(t *testing.T) {
		const long, hebrew, arabic = "pushgrid-production-eu-west-1a-statefulset-", "שרת ראשי", "خادم"
		grid := newPuppetGrid(t)
		grid.create()
		for i := range 3 {
			grid.join(fmt.Sprint(long, i), ring.Topology{})
		}
		grid.join(hebrew, ring.Topology{})
		grid.join(arabic, ring.Topology{})
		grid.settle()
		grid.join(long+"3", ring.Topology{})
		grid.fold(&events.Down{By: grid.State().Named(hebrew).ID, Members: []ring.ID{grid.State().Named(arabic).ID}})
		page := browser.Open(chromium, t, urlOf(serve(t, grid, Config{}), "/"))
		page.Await("#timeline li .text", "^"+hebrew+" declares "+arabic+" down$")
		assert.Equal(t, []string{hebrew, arabic}, page.Texts("#timeline li:first-child bdi"))
		assert.True(t, browser.Evaluate[bool](page, `{
			const [subject, object] = [...document.querySelectorAll("#timeline li bdi")].map(e => e.getBoundingClientRect().left);
			subject < object }`), "the sentence runs from left to right")
		grid.plan()
		page.Await("#pushes", long+"3")
		page.Do(chromedp.Focus("#ring"), chromedp.KeyEvent(kb.Home))
		page.Await("#owners", long+"0")
		page.Look("page") // It fails on text that is cut.
	})

	t.Run("remembers how nodes went", func(t *testing.T) {
		grid := settledGrid(t, 6)
		page := browser.Open(chromium, t, urlOf(serve(t, grid, Config{}), "/"))
		grid.fold(&events.Leave{Member: grid.State().Named("f").ID})
		grid.settle()
		grid.stop("f")
		grid.down("e")
		grid.shrink()
		grid.settle()
		grid.fold(&events.Hold{Member: grid.State().Named("d").ID, Seconds: 60, Revision: grid.State().Revision})
		grid.stop("d")
		grid.shrink()
		require.Len(t, grid.State().Members, 3, "the log has forgotten the others")

		page.Await("#nodes", "drestarting")
		assert.Equal(t, []string{"drestarting", "edown", "fleft"}, page.Texts(".node.down h4"))
		assert.Equal(t, []string{"down"}, page.Texts(".node .badge.bad"))
		assert.Equal(t, []string{"SHRINK", "STOPPED", "HOLD", "HANDOVER", "VIEW", "SHRINK", "DOWN", "LEFT", "HANDOVER", "VIEW", "LEAVE"},
			page.Texts("#timeline li:nth-child(-n+11) .badge"))
		assert.Equal(t, []string{"DOWN"}, page.Texts("#timeline .badge.bad"))
		page.Await("#timeline li:nth-child(9) .text", `^\d\d\d segments handed over in \d steps, 0 to go$`)
		assert.Empty(t, page.Texts("#timeline .cut"))
		page.Look("page")

		grid.join("e", ring.Topology{})
		for range 150 {
			grid.fold(&events.Probe{By: grid.State().Members[0].ID})
			grid.fold(&events.Probe{By: grid.State().Members[1].ID})
		}
		page.Await("#timeline li:last-child", "^Earlier events are not shown")
		assert.NotContains(t, page.Texts(".node.down h4"), "edown")
		page.AssertQuietConsole()
	})

	t.Run("needs no mouse", func(t *testing.T) {
		grid := settledGrid(t, 3)
		grid.setAdjust(func(s *admin.Status) bool {
			s.Keys = grid.surveys // So the cards keep changing.
			return true
		})
		page := browser.Open(chromium, t, urlOf(serve(t, grid, Config{}), "/"))
		page.Await("#verdict", "Settled")
		page.Do(chromedp.Click("#order [value=slot]"), chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Home+kb.ArrowRight))
		page.Await("#hub", "^Segment 1slots 16–31$")
		page.Do(chromedp.KeyEvent(kb.ArrowLeft + kb.ArrowLeft))
		page.Await("#hub", "^Segment 1023")
		assert.Regexp(t, "^Segment 1023, owners [abc], [abc]$", browser.Evaluate[string](page, "document.activeElement.ariaValueText"))
		page.Do(chromedp.KeyEvent(kb.Escape))
		page.Await("#hub", "^1,024")

		page.Do(chromedp.Focus(".node summary"), chromedp.KeyEvent(kb.Enter))
		page.Await(".node details[open]", "HTTP127.0.0.1:8379")
		for before := page.Texts(".node .facts")[0]; page.Texts(".node .facts")[0] == before; {
			page.Await("#ring .dim", "")
		}
		assert.Len(t, page.Texts(".node details[open] summary:focus"), 1, "an update leaves the reader's place alone")

		page.Do(chromedp.EmulateViewport(360, 800, chromedp.EmulateTouch))
		page.Tap("#ring", 0.9, 0.5)
		page.Await("#hub", `^Segment 2[4-6]\d`)
		page.Await("#owners", "^Owners: [abc]{2}$")
		page.Look("page")
		page.AssertQuietConsole()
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
		page := browser.Open(chromium, t, urlOf(serve(t, grid, Config{}), "/"))

		page.Await("#pushes", "Blocked")
		for _, part := range []string{"#source", "#notices", "#notices code", "#pushes .route", "#pushes .blocked", "#timeline", ".site > h3", ".node h4"} {
			assert.Contains(t, strings.Join(page.Texts(part), ""), hostile, part)
		}
		assert.Empty(t, page.Texts("main img, body script, [onerror]"))
		page.Look("page")
		page.AssertQuietConsole()
	})

	t.Run("says when the node stops answering", func(t *testing.T) {
		grid := settledGrid(t, 3)
		server := serve(t, grid, Config{})
		page := browser.Open(chromium, t, urlOf(server, "/"))
		page.Await("#verdict", "Settled")

		require.NoError(t, server.Shutdown(t.Context()))
		page.Await(".stale #silence:not([hidden])", `does not answer. What you see is from \d\d:\d\d:\d\d, [2-9] s ago`)
		assert.Equal(t, []string{"http://127.0.0.1:8380/", "http://127.0.0.1:8381/"},
			browser.Evaluate[[]string](page, `[...document.querySelectorAll("#silence a")].map(a => a.href)`))
		page.Look("page")
		page.Await("title", "^No answer")

		serveAt(t, server.Addr().String(), grid, Config{})
		page.Await("body:not(.stale) #verdict", "Settled")
		assert.Len(t, page.Texts("#silence[hidden]"), 1)
	})
}
