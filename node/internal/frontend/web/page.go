package web

import (
	"embed"
	"net/http"
)

//go:embed page
var pageFiles embed.FS

// routePage serves the live page. Its links are relative, so that it also works
// under a path of a reverse proxy.
func routePage(mux *http.ServeMux, o *overviewSource) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, pageFiles, "page/index.html")
	})
	mux.Handle("GET /page/{file}", http.FileServerFS(pageFiles))
	mux.HandleFunc("GET /page/overview", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, o.overview())
	})
}
