//! The `fields` of a profile file.

use serde_json::{Value, json};

use crate::support::{Folder, car_with, profile_with, trace};

fn fits_the_json_schema(fields: &str) -> bool {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    let schema = serde_json::from_str(include_str!("../../schema/profile.schema.json")).unwrap();
    compiler.add_resource("urn:profile", schema).unwrap();
    let index = compiler.compile("urn:profile", &mut schemas).unwrap();
    schemas.validate(&serde_json::from_str::<Value>(&profile_with(fields)).unwrap(), index).is_ok()
}

fn folder() -> Folder {
    Folder::with_trace(car_with((0..3).map(|gear| json!({"gear": gear}))))
}

#[test]
fn fields_imply_version_2_and_are_refused_with_version_1() {
    let folder = folder();
    folder.declare(r#"{"gear":1}"#);
    folder.succeed("encode trace -o implied --profile profile");
    folder.succeed("encode trace -o chosen --profile profile --format v2");
    assert!(folder.read("implied") == folder.read("chosen"));
    for format in ["v1", "binary"] {
        let command = format!("encode trace -o recording --profile profile --format {format}");
        folder.fail(&command, &["profile declares fields", "--format v2"]);
    }
}

#[test]
fn without_fields_the_default_is_version_1() {
    let folder = folder();
    folder.declare("{}");
    folder.succeed("encode trace -o expected --format v1");
    for options in ["", " --format binary", " --profile profile"] {
        folder.succeed(&format!("encode trace -o recording{options}"));
        assert!(folder.read("recording") == folder.read("expected"), "{options}");
    }
    folder.succeed("encode trace -o recording --format v2");
    assert!(folder.read("recording") != folder.read("expected"));
}

#[test]
fn the_command_and_the_json_schema_take_every_kind() {
    let fields = r#"{"gear":{"int":[-1,6]},"b":0.5,"c":{"angle":0.01},"d":{"vec2":0.5},"e":{"vec3":0.5},"f":"bool",
        "g":"text","h":"bytes","é":"entity","j":{"holder_only":{"int":[0,9]}}}"#;
    let folder = folder();
    folder.declare(fields);
    assert_eq!(
        folder.json("compare trace --profile profile")["fields"],
        serde_json::from_str::<Value>(fields).unwrap()
    );
    assert!(fits_the_json_schema(fields));
}

#[test]
fn a_bad_declaration_names_its_file_and_field() {
    let too_many = Value::from_iter((0..65).map(|number| (format!("f{number:02}"), "bool"))).to_string();
    let folder = folder();
    for (fields, words) in [
        (r#"{"gear":"boolean"}"#, ["\"gear\"", "\"bool\""]),
        (r#"{"gear":"1"}"#, ["\"gear\"", "a step"]),
        (r#"{"gear":0}"#, ["\"gear\"", "step from"]),
        (r#"{"gear":{"int":[0,6.5]}}"#, ["\"gear\"", "[min,max]"]),
        (r#"{"gear":{"int":[0,1e30]}}"#, ["\"gear\"", "[min,max]"]),
        (r#"{"gear":{"int":[1]}}"#, ["\"gear\"", "[min,max]"]),
        (r#"{"gear":{"angle":4}}"#, ["\"gear\"", "step from"]),
        (r#"{"":1}"#, ["field \"\"", "name"]),
        (r#"["gear"]"#, ["expected", "object of fields"]),
        (&too_many, ["\"f64\"", "limit of 64"]),
    ] {
        folder.declare(fields);
        folder.fail(
            "encode trace -o recording --profile profile",
            &["profile is not a valid profile", words[0], words[1]],
        );
        assert!(!fits_the_json_schema(fields), "{fields}");
    }
    folder.declare(r#"{"gear":1,"gear":2}"#);
    folder.fail("compare trace --profile profile", &["\"gear\"", "twice"]);
    folder.write("profile", profile_with("{}").replace("fields", "feilds"));
    folder.fail("compare trace --profile profile", &["feilds", "`fields`"]);
}

#[test]
fn the_bounds_of_an_integer_may_be_spelled_as_floats() {
    let folder = Folder::with_trace(trace(1, 1.0));
    folder.declare(r#"{"gear":{"int":[-1.0,1e3]}}"#);
    assert_eq!(
        folder.json("compare trace --profile profile")["fields"].to_string(),
        r#"{"gear":{"int":[-1,1000]}}"#
    );
}
