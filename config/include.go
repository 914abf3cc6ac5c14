package config

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/internal/text/textfile"
)

const maxIncluded = 1000

// includable are the settings that an included file may add to.
var includable = []string{"operations", "groups", "schedules"}

// included is the files that the main file's include names.
type included struct {
	paths []string // absolute
	roots []value
}

// readIncluded reads the included files, whose paths start from dir. If any is missing or
// unreadable, ok is false: reading on would complain of every name that such a file defines.
func readIncluded(main value, dir string, budget *int) (files included, ok bool) {
	before := len(main.problems.list)
	for _, item := range main.setting("include").someItems(maxIncluded) {
		for _, name := range item.matchingFiles(dir) {
			abs, _ := filepath.Abs(name) // parse has already found the working folder, if it is needed
			if slices.Contains(files.paths, abs) {
				continue
			}
			if len(files.paths) == maxIncluded {
				item.refuse("makes more than %d files in all; join some", maxIncluded)
				return files, false
			}
			data, err := textfile.ReadFile(name, maxFileSize)
			files.paths = append(files.paths, abs)
			if err != nil {
				item.refuse("takes in %s: %v", name, textfile.Cause(err))
				continue
			}
			const ifEmpty = "remove it, or write operations: {} to keep it for later"
			files.roots = append(files.roots, readRoot(data, main.problems.in(name), budget, ifEmpty))
		}
	}
	return files, len(main.problems.list) == before
}

// matchingFiles reads a path or a pattern. As in a shell, a wildcard leaves out
// hidden files, such as those in which editors keep their locks.
func (v value) matchingFiles(dir string) (names []string) {
	typed := v.text(maxURLLength)
	pattern := path.Clean(filepath.ToSlash(typed))
	for ; strings.HasPrefix(pattern, "../"); pattern = strings.TrimPrefix(pattern, "../") {
		dir = filepath.Join(dir, "..")
	}
	switch {
	case typed == "":
		return nil
	case !fs.ValidPath(pattern) || filepath.IsAbs(typed):
		v.refuse("must be a path from this file's folder, such as teams/*.yaml")
		return nil
	case strings.Contains(pattern, "**"):
		v.refuse("cannot use **; give a pattern for each depth, such as teams/*/*.yaml")
		return nil
	}
	folder := &searchedFolder{FS: os.DirFS(dir)}
	matches, err := fs.Glob(folder, pattern)
	for _, match := range matches {
		if strings.Count("/"+match, "/.") == strings.Count("/"+pattern, "/.") {
			names = append(names, filepath.Join(dir, filepath.FromSlash(match)))
		}
	}
	switch {
	case err != nil:
		v.refuse("is not a valid pattern; use *, ? and [a-z], as in teams/*.yaml")
	case folder.denied != nil:
		v.refuse("could not be searched: %v", folder.denied)
	case len(names) == 0:
		v.refuse("matches no file; it starts from this file's folder")
	}
	return names
}

// A searchedFolder remembers a permission error, which [fs.Glob] would take for an empty folder.
type searchedFolder struct {
	fs.FS
	denied error
}

func (f *searchedFolder) Open(name string) (fs.File, error) {
	file, err := f.FS.Open(name)
	if errors.Is(err, fs.ErrPermission) {
		f.denied = err
	}
	return file, err
}

// addTo adds the included files' operations, groups and schedules to the main file's.
func (files included) addTo(main section) section {
	for _, root := range files.roots {
		known := slices.Clone(includable)
		for _, key := range main.known {
			if v := root.setting(key); !v.absent() && !slices.Contains(includable, key) {
				v.refuse("belongs in %s; an included file holds only operations, groups and schedules", main.problems.file)
				known = append(known, key)
			}
		}
		s := root.section(known...)
		for _, key := range s.given(includable...) {
			whole := main.optional(key)
			if whole.absent() {
				whole.node = &yaml.Node{Kind: yaml.MappingNode}
			}
			entries, _ := s.optional(key).entries()
			for _, e := range entries {
				if key == "groups" && GroupName(e.key) == Admins {
					e.refuse("belongs in %s, so that no included file appoints admins", main.problems.file)
				} else {
					whole.continued = append(whole.continued, e)
				}
			}
			main.settings[key] = whole
		}
	}
	return main
}

// withContinued adds the entries from included files to the main file's own.
func (v value) withContinued(entries []entry) []entry {
	defined := map[string]value{}
	return slices.DeleteFunc(append(entries, v.continued...), func(e entry) bool {
		first, twice := defined[e.key]
		if twice {
			e.refuse("is already defined at %s:%d; rename or remove one of the two", first.problems.file, first.line)
		} else {
			defined[e.key] = e.value
		}
		return twice
	})
}
