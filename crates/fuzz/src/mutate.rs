//! Mutations of StableHLO text that often leave it well typed, which changes to single bytes hardly ever do.

use fastrand::Rng;
use tensorlift::Computation;

/// Words that can stand for each other. A number can stand for any other.
const FAMILIES: [&str; 7] = [
    "-9223372036854775808 -2147483649 -7 -2 -1 0 0 1 1 2 3 4 5 7 8 9 15 16 17 31 33 64 65 127 255 600 65536 2147483647 \
     4294967296 1099511627776 562949953421312 9223372036854775807",
    "i1 i8 i16 i32 i64 ui8 ui16 ui32 ui64 f16 bf16 f32 f64 complex<f32> complex<f64>",
    "add subtract multiply divide remainder maximum minimum power atan2 and or xor shift_left shift_right_logical \
     shift_right_arithmetic",
    "abs negate sign not popcnt count_leading_zeros floor ceil sqrt rsqrt exponential log tanh sine convert real imag \
     bitcast_convert reshape optimization_barrier",
    "LT LE GT GE EQ NE",
    "true false",
    "FFT IFFT RFFT IRFFT",
];

/// Mutates the first `size` bytes of `data`, and gives their new number, which is at most `max_size`.
pub fn mutate_text(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|_| random.u8(..3) > 0);
    match text.and_then(|text| replace_word(text, &mut random)).map(mend_types).filter(|text| text.len() <= max_size) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

/// The text in pieces, in which the sizes and the element of `2x3xf32` are words of their own.
fn words(mut text: &str) -> Vec<&str> {
    let mut words: Vec<&str> = Vec::new();
    while let Some(first) = text.chars().next() {
        let follows_size = words.last().is_some_and(|last| is_number(last));
        let is_inside = |next: char| match first {
            '0'..='9' => next.is_ascii_digit(),
            'x' if follows_size => false,
            _ => (first.is_alphabetic() || first == '%') && (next.is_alphanumeric() || next == '_'),
        };
        let length = text.char_indices().skip(1).find(|&(_, next)| !is_inside(next)).map_or(text.len(), |(at, _)| at);
        words.push(&text[..length]);
        text = &text[length..];
    }
    words
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Replaces one word by another of its family, once or everywhere; or one use of a value by another value.
fn replace_word(text: &str, random: &mut Rng) -> Option<String> {
    let mut words = words(text);
    let family = |word: &str| FAMILIES.iter().find(|family| family.split(' ').any(|member| member == word));
    let is_value = |word: &str| word.starts_with('%');
    let is_replaceable = |word: &str| is_number(word) || is_value(word) || family(word).is_some();
    let place = std::iter::repeat_with(|| random.usize(..=words.len()))
        .take(50)
        .find(|&place| words.get(place).is_some_and(|word| is_replaceable(word)))?;
    let old = words[place];
    let choices: Vec<_> = match is_value(old) {
        true => words[..place].iter().copied().filter(|word| is_value(word)).collect(),
        false => family(old).unwrap_or(&FAMILIES[0]).split(' ').collect(),
    };
    let new = random.choice(choices)?;
    words[place] = new;
    if !is_value(old) && random.bool() {
        words.iter_mut().filter(|word| **word == old).for_each(|word| *word = new);
    }
    Some(words.concat())
}

/// Gives ops the result types that the reader says they have.
fn mend_types(mut text: String) -> String {
    for _ in 0..3 {
        let Err(error) = Computation::from_stablehlo(&text) else { break };
        let shapes =
            error.message().split_once("gives [").and_then(|(_, rest)| rest.split_once("], but is declared to give ["));
        let Some((Some(actual), Some(declared))) = shapes.map(|(first, second)| (spell(first), spell(second))) else {
            break;
        };
        // The op's own result is the last type of its line. The function's results are in its first.
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        let failed = error.origin().map_or(1, |origin| origin.line as usize) - 1;
        let entry = lines[..failed].iter().rposition(|line| line.contains("func.func"));
        for (number, line) in
            lines.iter_mut().enumerate().filter(|&(number, _)| number >= failed || Some(number) == entry)
        {
            let (head, tail) = line.split_at(if number > failed { 0 } else { line.rfind("->").unwrap_or(0) });
            *line = head.to_owned() + &tail.replace(&declared, &actual);
        }
        text = lines.join("\n");
    }
    text
}

/// The first shape of a message, such as `s32[2,3]`, as `tensor<2x3xi32>`.
fn spell(shapes: &str) -> Option<String> {
    let (element, rest) = shapes.split_once('[')?;
    let sizes: String = rest.split_once(']')?.0.split_terminator(',').map(|size| format!("{size}x")).collect();
    let element = match element {
        "pred" => "i1".to_owned(),
        "c64" => "complex<f32>".to_owned(),
        "c128" => "complex<f64>".to_owned(),
        _ => element.replace('s', "i").replace('u', "ui"),
    };
    Some(format!("tensor<{sizes}{element}>"))
}
