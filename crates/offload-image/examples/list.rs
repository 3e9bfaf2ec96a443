//! Lists a file's images and kernels: `list FILE [TARGET]`. With a target, prints the verdict instead.

use offload_image::Target;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let file = std::fs::read(arguments.next().ok_or("usage: list FILE [TARGET]")?)?;
    let contents = offload_image::read(&file)?;
    if let Some(target) = arguments.next() {
        println!("{}", contents.check(&target.parse::<Target>()?));
        return Ok(());
    }
    for image in contents.images() {
        println!(
            "{}:{} at {}",
            image.format(),
            image.target(),
            image.origin()
        );
        match image.metadata() {
            Ok(metadata) => {
                metadata
                    .kernels
                    .iter()
                    .for_each(|kernel| println!("  {kernel:?}"));
                metadata
                    .globals
                    .iter()
                    .for_each(|global| println!("  {global:?}"));
            }
            Err(error) => println!("  error: {error}"),
        }
    }
    contents
        .warnings()
        .iter()
        .for_each(|warning| println!("warning: {warning}"));
    contents
        .notes()
        .iter()
        .for_each(|note| println!("note: {note}"));
    Ok(())
}
