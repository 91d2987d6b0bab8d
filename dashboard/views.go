package dashboard

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed templates static
var files embed.FS

// views holds one template set for each file in templates/pages. A page defines
// "title" and "main", and may define "tools" and "dialogs".
type views map[string]*template.Template

func parseViews(now func() time.Time) (views, error) {
	shared, err := template.New("layout.html").Funcs(templateFuncs(now)).ParseFS(files, "templates/*.html")
	if err != nil {
		return nil, err
	}
	pages, err := fs.Glob(files, "templates/pages/*.html")
	if err != nil {
		return nil, err
	}
	v := views{}
	for _, page := range pages {
		set, err := shared.Clone()
		if err == nil {
			v[strings.TrimSuffix(path.Base(page), ".html")], err = set.ParseFS(files, page)
		}
		if err != nil {
			return nil, err
		}
	}
	return v, nil
}

// addAssets adds a route for each static file. Browsers may keep one, but ask
// whether it has changed, so that an upgrade shows at once.
func addAssets(routes map[string]route) error {
	return fs.WalkDir(files, "static", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := files.ReadFile(name)
		tag := fmt.Sprintf(`"%.8x"`, sha256.Sum256(content))
		routes[entry.Name()] = route{http.MethodGet, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "private, no-cache")
			w.Header().Set("ETag", tag)
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
		}}
		return err
	})
}
