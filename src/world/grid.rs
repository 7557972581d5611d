//! A spatial hash of the entities' positions.

use rustc_hash::FxHashMap;

type Cell = [i32; 3];

#[derive(Clone, Copy, Debug)]
struct Member {
    index: u32,
    position: [f32; 3],
}

/// Where an entity is kept.
#[derive(Clone, Copy, Debug)]
struct Place {
    cell: Cell,
    list: u32,
    at: u32,
}

#[derive(Debug)]
pub(super) struct Grid {
    pub cell_size: f64,
    /// The list of each cell that has members.
    cells: FxHashMap<Cell, u32>,
    lists: Vec<Vec<Member>>,
    free_lists: Vec<u32>,
    /// By entity index.
    places: Vec<Option<Place>>,
}

impl Grid {
    pub fn new(cell_size: f64) -> Self {
        debug_assert!(cell_size > 0.0);
        Self {
            cell_size,
            cells: FxHashMap::default(),
            lists: Vec::new(),
            free_lists: Vec::new(),
            places: Vec::new(),
        }
    }

    pub fn contains(&self, index: u32) -> bool {
        self.places.get(index as usize).is_some_and(Option::is_some)
    }

    /// Positions beyond the range of cells share the outermost ones, which only costs time.
    fn cell_of(&self, position: [f64; 3]) -> Cell {
        position.map(|axis| (axis / self.cell_size).floor() as i32)
    }

    /// Moves, adds or takes out an entity.
    pub fn set(&mut self, index: u32, position: Option<[f32; 3]>) {
        if self.places.len() <= index as usize {
            self.places.resize(index as usize + 1, None);
        }
        let Some(position) = position else { return self.remove(index) };
        let cell = self.cell_of(position.map(f64::from));
        if let Some(place) = self.places[index as usize].filter(|place| place.cell == cell) {
            self.lists[place.list as usize][place.at as usize].position = position;
            return;
        }
        self.remove(index);
        let list = *self.cells.entry(cell).or_insert_with(|| {
            self.free_lists.pop().unwrap_or_else(|| {
                self.lists.push(Vec::new());
                self.lists.len() as u32 - 1
            })
        });
        let members = &mut self.lists[list as usize];
        self.places[index as usize] = Some(Place { cell, list, at: members.len() as u32 });
        members.push(Member { index, position });
    }

    fn remove(&mut self, index: u32) {
        let Some(place) = self.places[index as usize].take() else { return };
        let members = &mut self.lists[place.list as usize];
        members.swap_remove(place.at as usize);
        if let Some(moved) = members.get(place.at as usize) {
            self.places[moved.index as usize] = Some(place);
        }
        if members.is_empty() {
            members.shrink_to(64);
            self.cells.remove(&place.cell);
            self.free_lists.push(place.list);
        }
    }

    /// Visits each entity within `reach` of a point, with its squared distance, in no particular order.
    pub fn visit_near(&self, centre: [f32; 3], reach: f64, mut visit: impl FnMut(u32, f64)) {
        let centre = centre.map(f64::from);
        let mut visit_list = |members: &[Member]| {
            for member in members {
                let [x, y, z] = [0, 1, 2].map(|axis| f64::from(member.position[axis]) - centre[axis]);
                let squared = x * x + y * y + z * z;
                if squared <= reach * reach {
                    visit(member.index, squared);
                }
            }
        };
        let [low, high] = [-reach, reach].map(|side| self.cell_of(centre.map(|axis| axis + side)));
        let count: f64 = (0..3).map(|axis| f64::from(high[axis]) - f64::from(low[axis]) + 1.0).product();
        if count > 64.0 + self.lists.len() as f64 {
            return self.lists.iter().for_each(|members| visit_list(members));
        }
        for x in low[0]..=high[0] {
            for y in low[1]..=high[1] {
                for z in low[2]..=high[2] {
                    if let Some(&list) = self.cells.get(&[x, y, z]) {
                        visit_list(&self.lists[list as usize]);
                    }
                }
            }
        }
    }
}
