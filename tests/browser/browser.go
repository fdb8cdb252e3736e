// Package browser shows pages to Chromium, for tests.
package browser

import (
	"context"
	_ "embed"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/outside"
)

//go:embed illegible.js
var illegible string

// Start runs Chromium until the test ends. It reaches only loopback.
func Start(t *testing.T) context.Context {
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

// Tab is the page, open in the browser.
type Tab struct {
	t       *testing.T
	ctx     context.Context
	console iter.Seq2[chromedp.ConsoleMessage, error]
}

// Open shows a page in a new tab, at the width of a desktop.
func Open(browser context.Context, t *testing.T, url string) Tab {
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	page := Tab{t: t, ctx: ctx, console: chromedp.Console(ctx)}
	page.Do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(url))
	return page
}

// Do runs steps.
func (p Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, steps...))
}

// Evaluate returns the value of a JavaScript expression.
func Evaluate[T any](p Tab, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	require.NoError(p.t, err)
	return value
}

// Texts returns the text of each element that selector finds.
func (p Tab) Texts(selector string) []string {
	p.t.Helper()
	return Evaluate[[]string](p, "[...document.querySelectorAll("+strconv.Quote(selector)+")].map(e => e.textContent)")
}

// Await waits until the text of the first element that selector finds matches pattern.
func (p Tab) Await(selector, pattern string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.querySelector("+strconv.Quote(selector)+").textContent"))
		require.NoError(c, err, selector)
		assert.Regexp(c, pattern, text, selector)
	}, 30*time.Second, 50*time.Millisecond)
}

// Tap touches an element at fractions of its width and height.
func (p Tab) Tap(selector string, across, down float64) {
	p.t.Helper()
	box := Evaluate[struct{ X, Y, Width, Height float64 }](p,
		"{ const e = document.querySelector("+strconv.Quote(selector)+"); e.scrollIntoView(); e.getBoundingClientRect().toJSON() }")
	for _, touch := range []input.DispatchTouchEventParams{
		{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: box.X + across*box.Width, Y: box.Y + down*box.Height}}},
		{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
	} {
		_, err := chromedp.Call(p.ctx, input.DispatchTouchEvent, touch)
		require.NoError(p.t, err)
	}
}

// Look checks that the page fits a phone and a wide window and can be read there, in light
// and dark. With go test -artifacts, it keeps a picture of each under the given name.
func (p Tab) Look(name string) {
	p.t.Helper()
	for _, width := range []int64{360, 1280} {
		for _, scheme := range []string{"dark", "light"} {
			p.Do(chromedp.EmulateViewport(width, 800))
			_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			require.NoError(p.t, err)
			assert.LessOrEqual(p.t, Evaluate[int64](p, "document.documentElement.scrollWidth"), width, "the page scrolls sideways")
			red := Evaluate[int](p, `+getComputedStyle(document.body).backgroundColor.match(/\d+/)`)
			assert.Equal(p.t, scheme == "dark", red < 128, "the background does not suit %s", scheme)
			assert.Empty(p.t, Evaluate[[]string](p, illegible), "in %s, %d wide", scheme, width)

			picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
			require.NoError(p.t, err)
			require.NoError(p.t, os.WriteFile(filepath.Join(p.t.ArtifactDir(), fmt.Sprintf("%s-%s-%d.png", name, scheme, width)), picture, 0o600))
		}
	}
}

// AssertQuietConsole fails on an exception, a failed request or a breach of the
// content policy, all of which the browser writes to its console.
func (p Tab) AssertQuietConsole() {
	p.t.Helper()
	const end = "the end"
	Evaluate[bool](p, "console.log("+strconv.Quote(end)+"), true")
	for message, err := range p.console {
		require.NoError(p.t, err)
		if message.Text == end {
			return
		}
		p.t.Errorf("the console says: %s", message)
	}
}
