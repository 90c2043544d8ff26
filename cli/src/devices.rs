//! The table of devices.

use xlift::DeviceInfo;

/// A line for each device, or for a backend that finds none.
pub fn table() -> String {
    let line = |backend: &str, number: &str, text: &str| format!("{backend:<9}{number:<8}{text}\n");
    let row = |DeviceInfo { backend, number, description, unavailable }| {
        let text = match unavailable {
            None => description,
            Some(reason) if number.is_none() => format!("unavailable: {reason}"),
            Some(reason) => format!("{description}; unavailable: {reason}"),
        };
        line(backend, &number.map_or("-".to_owned(), |number| number.to_string()), &text)
    };
    line("backend", "device", "description") + &String::from_iter(xlift::devices().into_iter().map(row))
}
