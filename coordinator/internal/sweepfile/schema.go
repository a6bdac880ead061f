package sweepfile

//go:generate go test -run SchemaFileIsCurrent -update

import (
	"encoding/json"
	"maps"
	"math"

	"github.com/sgdsweep/sgdsweep/proto/parameter"
)

// object is a node of a JSON Schema.
type object = map[string]any

func ref(name string) object { return object{"$ref": "#/$defs/" + name} }

func anyOf(choices ...object) object { return object{"anyOf": choices} }

func ofType(types ...string) object { return object{"type": types} }

func oneOfWords(words []string) object { return object{"enum": words} }

func listOf(item object) object { return object{"type": "array", "minItems": 1, "items": item} }

// record is a map with no keys but the given ones.
func record(keys object, required ...string) object {
	o := object{"type": "object", "additionalProperties": false, "properties": keys}
	if required != nil {
		o["required"] = required
	}
	return o
}

func with(o object, key string, value any) object {
	o = maps.Clone(o)
	o[key] = value
	return o
}

func about(text string, o object) object { return with(o, "description", text) }

func whole(least, most, byDefault uint64) object {
	return object{"type": []string{"integer", "string"}, "minimum": least, "maximum": most, "default": byDefault}
}

// Schema returns the JSON Schema of a sweep file, which docs/sweep.schema.json is a copy of.
func Schema() ([]byte, error) {
	share := object{"type": []string{"number", "string"}, "exclusiveMinimum": 0, "exclusiveMaximum": 1}
	s := record(object{
		"experiment": oneOfWords(experiments),
		"version":    about("Of the file format.", whole(1, version, 1)),
		"title":      about("Shown in the report.", ofType("string", "number")),
		"seed":       about("Of all random numbers.", whole(0, math.MaxUint64, 0)),
		"repeats":    about("Runs per cell and dataset; 0 gives exact values only.", whole(0, maxRepeats, 100)),
		"datasets":   about("Draws of the training problem (risk).", whole(1, maxDatasets, 1)),
		"precision":  about("Stop a cell at this relative standard error.", share),
		"exact":      about("Run the exact recursion on finite training sets (risk).", ofType("boolean")),
		"targets":    about("Risks for the complexity table (risk).", ref("numbers")),
		"grid":       about("Cells are the product of all lists and ranges.", ref("parameters")),
		"cases":      about("Each is crossed with the grid and overrides it.", listOf(ref("parameters"))),
		"where":      about("A condition such as d > n; other cells are left out.", ofType("string")),
		"model":      about("The learner sees d random projections of latent coordinates (risk).", oneOfWords(models)),
		"updates":    about("Your own update rules, by name (risk).", updatesSchema()),
		"figures":    about("Your own figures, by name.", ref("figures")),
		"measures":   about("Formulas that every run evaluates at every checkpoint, by name (risk).", measuresSchema()),
		"keep":       about("Repeats of each dataset whose values are stored one by one (risk).", keepSchema()),
		"quantiles":  about("Of the kept runs, each above 0 and below 1 (risk).", ref("numbers")),
		"data":       about("A table of real inputs.", anyOf(ofType("string"), ref("data"))),
	}, "experiment")
	s["$schema"] = "https://json-schema.org/draft/2020-12/schema"
	s["title"] = "sgdsweep sweep file"
	s["$defs"] = object{
		"value":       about("A number or a formula.", ofType("number", "string")),
		"range":       rangeSchema(),
		"numbers":     oneOrList(anyOf(ref("value"), ref("range"))),
		"coordinates": oneOrList(anyOf(ref("value"), ref("range"), eachSchema(ref("value")))),
		"parameters":  parametersSchema(),
		"data":        dataSchema(),
		"figures":     figuresSchema(),
	}
	text, err := json.MarshalIndent(s, "", "  ")
	return append(text, '\n'), err
}

func rangeSchema() object {
	v := ref("value")
	keys := object{"from": v, "to": v, "points": v, "step": v, "scale": oneOfWords(rangeScales)}
	spacing := []object{{"required": []string{"points"}}, {"required": []string{"step"}}}
	return with(record(keys, "from", "to"), "oneOf", spacing)
}

func updatesSchema() object {
	lines := about("Assignments, one on a line, as in w = w - eta*grad(w).", oneOrList(ofType("string")))
	return object{"type": "object", "minProperties": 1, "maxProperties": maxUpdates, "additionalProperties": lines}
}

func measuresSchema() object {
	formula := ref("value")
	return object{"type": "object", "minProperties": 1, "maxProperties": maxMeasures, "additionalProperties": formula}
}

func keepSchema() object { return anyOf(oneOfWords([]string{"all"}), whole(0, maxRepeats, 0)) }

func oneOrList(one object) object { return anyOf(one, listOf(one)) }

func eachSchema(value object) object {
	each := about("One value for each coordinate. Also sets d.", listOf(value))
	return record(object{"each": each}, "each")
}

func parametersSchema() object {
	keys := object{"gamma": about("Another name for eta.", ref("numbers"))}
	keys["label"] = about("Text that names a case.", ref("numbers"))
	keys["horizon"] = about("Steps that schedule and average span. Default: the last checkpoint.", ref("numbers"))
	for _, p := range parameter.All() {
		text := p.About
		if p.Only != 0 {
			text += " For " + experiments[p.Only-1] + " only."
		}
		if p.Default != "" {
			text += " Default " + p.Default + "."
		}
		keys[p.Name] = about(text, valuesSchema(p))
	}
	own := about("An axis of your own, which some formula must use.", ref("numbers"))
	return with(record(keys), "additionalProperties", own)
}

func valuesSchema(p parameter.Parameter) object {
	switch {
	case p.Name == "noise_law": // or an axis of the user's own
		return oneOrList(anyOf(oneOfWords(p.Words), ref("value"), ref("range")))
	case p.Words != nil && p.PerCoordinate:
		return oneOrList(anyOf(oneOfWords(p.Words), eachSchema(oneOfWords(p.Words))))
	case p.Words != nil:
		return oneOrList(oneOfWords(p.Words))
	case p.OfStep:
		return oneOrList(anyOf(oneOfWords(StepWords(p.Name)), ref("value")))
	case p.PerCoordinate:
		return ref("coordinates")
	}
	return ref("numbers")
}
