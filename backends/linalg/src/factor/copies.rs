//! Copies of matrices, between layouts and between types.

use faer::{Mat, MatMut, MatRef};

use super::Number;

/// Writes `entry(row, column)` to each element.
pub fn fill<T>(mut a: MatMut<'_, T>, entry: impl Fn(usize, usize) -> T) {
    for row in 0..a.nrows() {
        for column in 0..a.ncols() {
            a[(row, column)] = entry(row, column);
        }
    }
}

/// Writes to `target` what `convert` makes of each element of `source`. One is often stored by rows and the other by
/// columns, so it goes by tiles.
#[inline(always)]
fn convert_into<T: Number, S: Number>(mut target: MatMut<'_, T>, source: MatRef<'_, S>, convert: impl Fn(S) -> T) {
    const TILE: usize = 16;
    assert!(target.shape() == source.shape());
    let tiles = |size: usize| (0..size).step_by(TILE).map(move |start| start..size.min(start + TILE));
    for rows in tiles(source.nrows()) {
        for columns in tiles(source.ncols()) {
            for column in columns {
                for row in rows.clone() {
                    // SAFETY: the tiles lie within the shape, which both have.
                    unsafe {
                        *target.as_mut().get_mut_unchecked(row, column) = convert(*source.get_unchecked(row, column))
                    };
                }
            }
        }
    }
}

/// Copies between matrices that may be stored differently.
pub fn copy<T: Number>(target: MatMut<'_, T>, source: MatRef<'_, T>) {
    convert_into(target, source, |element| element);
}

/// A copy that is stored by columns.
pub fn by_columns<T: Number>(a: MatRef<'_, T>) -> Mat<T> {
    let mut owned = Mat::zeros(a.nrows(), a.ncols());
    copy(owned.as_mut(), a);
    owned
}

/// The conjugate transpose, stored by columns.
pub fn adjoint_of<T: Number>(a: MatRef<'_, T>) -> Mat<T> {
    Mat::from_fn(a.ncols(), a.nrows(), |row, column| a[(column, row)].conjugate())
}

/// Writes to `target` what is nearest to `source` times `scale`, or NaN if there is no source.
pub fn store<T: Number, S: Number>(mut target: MatMut<'_, T>, source: Option<MatRef<'_, S>>, scale: f64) {
    match source {
        Some(source) => convert_into(target, source, |element| T::nearest(element.exact() * scale)),
        None => target.fill(T::NAN),
    }
}

/// As [`store`], for a vector.
pub fn store_vector<T: Number, S: Number>(target: &mut [T], source: Option<&[S]>, scale: f64) {
    for (index, element) in target.iter_mut().enumerate() {
        *element = source.map_or(T::NAN, |source| T::nearest(source[index].exact() * scale));
    }
}

/// `a` in the precision of `W`, divided by a power of two that brings it near 1, and that power. There is none if an
/// element is not finite, so no iteration sees one. Rows of zeros make the rows a multiple of `unit`.
pub fn normalized<T: Number, W: Number>(a: MatRef<'_, T>, unit: usize) -> Option<(Mat<W>, f64)> {
    let mut most = f64::MIN_POSITIVE.to_bits();
    let lines = if a.row_stride() == 1 { a } else { a.transpose() };
    for line in lines.col_iter() {
        for element in line.try_as_col_major().expect("rows or columns are contiguous").as_slice() {
            let element = element.exact();
            most = most.max(element.re.abs().to_bits().max(element.im.abs().to_bits()));
        }
    }
    let scale = f64::from_bits(most & f64::INFINITY.to_bits());
    scale.is_finite().then(|| {
        let mut scaled = Mat::zeros(a.nrows().next_multiple_of(unit), a.ncols());
        store(scaled.get_mut(..a.nrows(), ..), Some(a), scale.recip());
        (scaled, scale)
    })
}

/// The Hermitian matrix that has one triangle of `a`.
pub fn hermitian<T: Number>(a: MatRef<'_, T>, lower: bool) -> Mat<T> {
    let mut whole = Mat::zeros(a.nrows(), a.ncols());
    convert_into(whole.as_mut(), if lower { a } else { a.transpose() }, |x| if lower { x } else { x.conjugate() });
    for column in 0..a.ncols() {
        whole[(column, column)] = T::of(a[(column, column)].exact().re);
        for row in 0..column {
            whole[(row, column)] = whole[(column, row)].conjugate();
        }
    }
    whole
}
